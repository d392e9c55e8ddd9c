// Segments to sprites. A long one is cut into pieces, each with its own place in the order of
// depth.
// uses sprites.wgsl

struct Segment {
  item: u32,
  index: u32,  // in its buffer
  start: vec3f,  // as `seen_from_eye` gives them
  end: vec3f,
  colors: vec2u,
}

struct End {
  at: vec2f,
  depth: f32,
  radius: f32,
  // The depth of its near side, so that a line which lies on a surface shows.
  front: f32,
  // Out of 255, and then its alpha.
  color: vec4f,
}

// The value at each end.
fn pair_of(s: Segment, plane: u32) -> vec2f {
  return vec2f(float_at(plane + s.index), float_at(plane + items[s.item].stride + s.index));
}

fn between(ends: vec2f, share: f32) -> f32 {
  return select(ends.x + (ends.y - ends.x) * share, ends.y, share == 1);
}

// Narrows `part`, two shares of the way, to where a number that has these `ends` is within `range`.
fn cut(part: vec2f, ends: vec2f, range: vec2f) -> vec2f {
  if (!(max(ends.x, ends.y) >= range.x && min(ends.x, ends.y) <= range.y)) { return vec2f(2, -1); }
  let kept = clamp(ends, range.xx, range.yy);
  let shares = (kept - ends.x) / (ends.y - ends.x);
  return select(vec2f(max(part.x, shares.x), min(part.y, shares.y)), part, kept == ends);
}

fn shown_part(s: Segment) -> vec2f {
  let item = s.item;
  var part = cut(vec2f(0, 1), vec2f(s.start.z, s.end.z), vec2f(frame.near_plane, 3e38));
  if (items[item].times != 0) {
    part = cut(part, pair_of(s, items[item].times), items[item].track.xy);
  }
  for (var axis = 0u; axis < items[item].cuts; axis++) {
    let plane = items[item].hidden + 2 * axis * items[item].stride;
    part = cut(part, pair_of(s, plane), cut_of(item, axis).xy);
  }
  return part;
}

fn end_at(s: Segment, share: f32) -> End {
  let item = s.item;
  let seen = select(s.start + (s.end - s.start) * share, s.end, share == 1);
  let depth = max(seen.z, frame.near_plane);
  let nearness = nearness_of(depth);
  let size = items[item].size;
  var width = size.y;
  var alpha = 1.0;
  if (items[item].radii != 0) {
    let wanted = between(pair_of(s, items[item].radii), share) * nearness * size.x;
    width = clamp(wanted, size.y, size.z);
    if (items[item].alphas != 0) {  // a line that is drawn wider than it is keeps its light
      alpha = between(pair_of(s, items[item].alphas), share) *
              select(min(wanted / width, 1), 1, has(item, kFixedWidth));
    }
  }
  let color = mix(unpack_bytes(s.colors.x).rgb, unpack_bytes(s.colors.y).rgb, share);
  return End(seen.xy * nearness, depth, 0.5 * width,
             depth - 0.5 * (width + 1) * pixel_size_at(depth), vec4f(color, alpha));
}

// What a trail loses at this share of the way.
fn fading_at(s: Segment, share: f32) -> f32 {
  let times = items[s.item].times;
  if (times == 0) { return 0; }
  return (items[s.item].track.y - between(pair_of(s, times), share)) * items[s.item].track.z;
}

// The place that is `share` of the way across the picture from `a` to `b`.
fn across_picture(a: End, b: End, share: f32) -> End {
  if (share == 1) { return b; }
  let near = share * a.depth;
  let own = select(near / (near + (1 - share) * b.depth), share, frame.orthographic != 0);
  return End(a.at + share * (b.at - a.at), mix(a.depth, b.depth, own),
             mix(a.radius, b.radius, share), mix(a.front, b.front, own),
             mix(a.color, b.color, own));
}

// Returns how many of its slots it has filled or left empty.
fn add_pieces(task: vec4u, first_slot: u32, s: Segment, part: vec2f) -> u32 {
  let item = s.item;
  var a = end_at(s, part.x);
  var b = end_at(s, part.y);
  // How many lines it stands for, and how many of them begin with it.
  var counts = vec2f(1, f32(s.colors.x >> 24));
  if (items[item].weights != 0) { counts = pair_of(s, items[item].weights); }
  var peak = 1.0;
  if (items[item].alphas != 0) {
    peak = max(max(a.color.a, b.color.a), 1e-30);
    counts.x = peak;
  }
  if (part.x > 0) { counts.y = counts.x; }
  a.color.a = 255 * saturate(a.color.a / peak - fading_at(s, part.x));
  b.color.a = 255 * saturate(b.color.a / peak - fading_at(s, part.y));

  // One end may lie millions of pixels away, so shares count from the other.
  let backwards = dot(abs(a.at), vec2f(1)) > dot(abs(b.at), vec2f(1));
  if (backwards) {
    let held = a;
    a = b;
    b = held;
  }
  let reach = max(a.radius, b.radius) + 1;
  let along = abs(b.at - a.at);
  let extent = max(along.x, along.y);
  var crossing = vec2f(0, 1);
  var count = 1u;
  if (extent > max(kLongestPiece, 2 * reach - 1)) {
    crossing = cut(crossing, vec2f(a.at.x, b.at.x), vec2f(-reach, f32(frame.width) + reach));
    crossing = cut(crossing, vec2f(a.at.y, b.at.y), vec2f(-reach, f32(frame.height) + reach));
    if (!(crossing.x < crossing.y && is_finite(extent))) { return 0; }
    let wanted = 1 + (crossing.y - crossing.x) * extent / max(kLongestPiece, 2 * reach);
    count = u32(min(wanted, f32(task.w)));
  }
  if (backwards) { crossing = crossing.yx; }

  let exponent = select(0, exp2(3 - 4 * f32(s.colors.y >> 24) / kSharpest), has(item, kOptics));
  var start = across_picture(a, b, crossing.x);
  for (var i = 0u; i < count; i++) {
    let share = mix(crossing.x, crossing.y, f32(i + 1) / f32(count));
    let end = across_picture(a, b, select(share, crossing.y, i + 1 == count));
    let slot = first_slot + i;
    let margin = max(start.radius, end.radius) + 0.5;
    let box =
        centres_within(min(start.at, end.at) - margin, max(start.at, end.at) + margin, band());
    if (enter(task, slot, box, 0.5 * (start.depth + end.depth))) {
      put(slot, 0, vec4f(start.at, end.at - start.at));
      put(slot, 1, vec4f(start.radius, end.radius, start.front, end.front));
      let runs_on = u32(i > 0) | (u32(i + 1 < count) << 1);
      put_third(slot, vec3u(pack_bytes(start.color), pack_bytes(end.color), runs_on), item, kLines);
      let starts = select(0, counts.y, i == 0);
      put(slot, 3, vec4f(counts.x, starts, pixel_size_at(end.depth), exponent));
    }
    start = end;
  }
  return count;
}

@compute @workgroup_size(kBlockSegments)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  let item = task.x;
  let at = items[item].start + block_in(task) * 8 * kBlockSegments + lane;
  let s = Segment(item, block_in(task) * kBlockSegments + lane,
                  seen_from_eye(item, floats_at(at, kBlockSegments)),
                  seen_from_eye(item, floats_at(at + 3 * kBlockSegments, kBlockSegments)),
                  vec2u(tinted(item, geometry[at + 6 * kBlockSegments]),
                        tinted(item, geometry[at + 7 * kBlockSegments])));
  let first_slot = task.z + lane * task.w;
  let part = shown_part(s);
  var used = 0u;
  if (s.index < items[item].count && part.x <= part.y) {
    used = add_pieces(task, first_slot, s, part);
  }
  for (; used < task.w; used++) { leave_empty(first_slot + used); }
}
