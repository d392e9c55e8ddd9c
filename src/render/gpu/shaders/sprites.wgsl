// What the kernels that project sprites share. A sprite is `frame.sprite_size` vectors in a slot of
// its own. The last word of its third vector is its item and its kind.
// uses geometry.wgsl

@group(0) @binding(1) var<uniform> job: ProjectJob;
@group(0) @binding(7) var<storage, read_write> sprites: array<vec4u>;
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;

// A task has its first slot, its slots over `kBlockSegments`, and these beside its block:
// `kHasFloor`, if its nearer sprites were in the batch before, and `kHasCeiling`, if its farther
// ones will be in the next.
fn block_in(task: vec4u) -> u32 {
  return task.y & 0xFFFF;
}

fn leave_empty(slot: u32) {
  lists[job.keys + 2 * slot] = kNoKey;
}

// Whether a small box lies in tiles through which nothing more can be seen.
fn is_hidden(box: Box) -> bool {
  let low = vec2u(box.low - band().low) / kTileSide;
  let high = vec2u(box.high - band().low) / kTileSide;
  if (job.floor == 0 || any(high - low > vec2u(1))) { return false; }
  let upper = kClosedTilesAt + low.y * frame.tile_columns;
  let lower = kClosedTilesAt + high.y * frame.tile_columns;
  return (lists[upper + low.x] & lists[upper + high.x] & lists[lower + low.x] &
          lists[lower + high.x]) != 0;
}

// Lists a sprite that may draw on `box`, if this batch is to have it. Its vectors are then due.
fn enter(task: vec4u, slot: u32, box: Box, depth: f32) -> bool {
  let bits = bits_of_depth(max(depth, 0));
  if (is_empty(box) || ((task.y & kHasFloor) != 0 && bits < job.floor) ||
      ((task.y & kHasCeiling) != 0 && bits >= job.ceiling) || is_hidden(box)) {
    leave_empty(slot);
    return false;
  }
  lists[job.keys + 2 * slot] = clamp(bits, job.nearest, job.farthest) - job.nearest;
  lists[job.keys + 2 * slot + 1] = slot;
  lists[job.boxes + 2 * slot] = u32(box.low.x | (box.low.y << 16));
  lists[job.boxes + 2 * slot + 1] = u32(box.high.x | (box.high.y << 16));
  return true;
}

fn put(slot: u32, index: u32, floats: vec4f) {
  sprites[slot * frame.sprite_size + index] = bitcast<vec4u>(floats);
}

fn put_words(slot: u32, index: u32, words: vec4u) {
  sprites[slot * frame.sprite_size + index] = words;
}

fn put_third(slot: u32, words: vec3u, item: u32, kind: u32) {
  put_words(slot, 2, vec4u(words, (item << 2) | kind));
}
