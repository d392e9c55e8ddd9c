// Deals the sorted sprites to tiles, as pairs of a tile and a slot.
// uses common.wgsl

@group(0) @binding(1) var<uniform> job: DealJob;
@group(0) @binding(3) var<storage> tasks: array<vec4u>;
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;

fn slot_of(rank: u32) -> u32 {
  return lists[job.order + 2 * rank + 1];
}

// The first column and row of its tiles, and how many there are of each.
fn tiles_of(slot: u32) -> vec4u {
  let box = unpack_box(vec2u(lists[job.boxes + 2 * slot], lists[job.boxes + 2 * slot + 1]));
  let low = vec2u(box.low - band().low) / kTileSide;
  return vec4u(low, vec2u(box.high - band().low) / kTileSide - low + 1);
}

// Counts the tiles of each sprite, for a scan in rows of `kSortSpan`.
@compute @workgroup_size(kDealThreads)
fn measure(@builtin(global_invocation_id) id: vec3u) {
  var count = 0u;
  if (id.x < lists[kKeptSpritesAt]) {
    let tiles = tiles_of(slot_of(id.x));
    count = tiles.z * tiles.w;
  }
  lists[job.starts + id.x] = count;
}

// A task is a row of that scan, the first and the end of some of its pairs, and where those go. So
// every thread has as much to do, however large the sprites.
@compute @workgroup_size(kDealThreads)
fn pair(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  let first = task.y + lane * kPairsOfAThread;
  let end = min(first + kPairsOfAThread, task.z);
  if (first >= end) { return; }
  var rank = task.x * kSortSpan;
  for (var half = kSortSpan / 2; half > 0; half /= 2) {
    rank += select(0, half, lists[job.starts + rank + half] <= first);
  }
  var slot = slot_of(rank);
  var tiles = tiles_of(slot);
  let skipped = first - lists[job.starts + rank];
  var tile = vec2u(skipped % tiles.z, skipped / tiles.z);
  for (var index = first; index < end; index++) {
    if (tile.y == tiles.w) {
      rank++;
      slot = slot_of(rank);
      tiles = tiles_of(slot);
      tile.y = 0;
    }
    let number = (tiles.y + tile.y) * frame.tile_columns + tiles.x + tile.x;
    let at = job.pairs + 2 * (task.w + index - task.y);
    lists[at] = select(number, kNoKey, lists[kClosedTilesAt + number] != 0);
    lists[at + 1] = slot;
    tile = select(vec2u(tile.x + 1, tile.y), vec2u(0, tile.y + 1), tile.x + 1 == tiles.z);
  }
}

// Once the pairs are sorted, finds where those of each tile start, and where the last one's end.
@compute @workgroup_size(kDealThreads)
fn delimit(@builtin(global_invocation_id) id: vec3u) {
  if (id.x > frame.tiles) { return; }
  var low = 0u;
  var high = lists[kKeptPairsAt];
  while (low < high) {
    let middle = (low + high) / 2;
    if (lists[job.pairs + 2 * middle] < id.x) { low = middle + 1; } else { high = middle; }
  }
  lists[job.ranges + id.x] = low;
}
