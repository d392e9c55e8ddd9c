// A point covers the pixel that it lies in, and those whose centres are within its radius.
// uses dots.wgsl
// uses depth_buffer.wgsl

struct Disc {
  at: vec2f,
  // The squared distance within which it covers pixel centres.
  reach: f32,
  depth: f32,
  look: u32,
  box: Box,
}

// A task has a box to draw in, and `kBulging` beside its block.
fn disc_of(task: vec4u, lane: u32, widest: f32) -> Disc {
  let point = project_point(task.x, task.y & 0xFFFF, lane);
  let radius = min(point.radius, 0.5 * widest);
  let own = floor(point.at);
  let aside = own + 0.5 - point.at;
  var box = box_within(min(ceil(point.at - radius - 0.5), own),
                       max(floor(point.at + radius - 0.5), own), unpack_box(task.zw));
  if (!point.seen) { box.high.y = -1; }
  return Disc(point.at, max(radius * radius, dot(aside, aside)) * 1.000001, point.depth,
              point.look | select(0, kLitAlready, has(task.x, kUnlit)), box);
}

fn draw_disc(task: vec4u, disc: Disc, skipped: vec2i, stride: i32) {
  let bulge = select(0, pixel_size_at(disc.depth), (task.y & kBulging) != 0);
  for (var y = disc.box.low.y + skipped.y; y <= disc.box.high.y; y += stride) {
    let down = f32(y) + 0.5 - disc.at.y;
    let spare = disc.reach - down * down;
    let row = opaque_index(vec2i(0, y));
    for (var x = disc.box.low.x + skipped.x; x <= disc.box.high.x; x += stride) {
      let across = f32(x) + 0.5 - disc.at.x;
      let rise = spare - across * across;
      var depth = disc.depth;
      if (kAnyBalls) { depth = max(depth - sqrt(max(rise, 0)) * bulge, frame.near_plane); }
      if (rise < 0 || !owns(task.x, vec2i(x, y))) { continue; }
      if (is_nearest(row + u32(x), depth)) { plot(row + u32(x), depth, disc.look); }
    }
  }
}

// A thread for each point.
@compute @workgroup_size(kBlockPoints)
fn small(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  draw_disc(task, disc_of(task, lane, f32(kWidestSmall)), vec2i(0), 1);
}

var<workgroup> discs: array<Disc, kBlockPoints>;
var<workgroup> disc_count: atomic<u32>;

// All threads share each point.
@compute @workgroup_size(kBlockPoints)
fn wide(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  if (lane == 0) { atomicStore(&disc_count, 0); }
  workgroupBarrier();
  let own = disc_of(task, lane, 65535);
  if (!is_empty(own.box)) { discs[atomicAdd(&disc_count, 1)] = own; }
  workgroupBarrier();
  let count = atomicLoad(&disc_count);
  for (var i = 0u; i < count; i++) {
    draw_disc(task, discs[i], vec2i(vec2u(lane & 15, lane >> 4)), 16);
  }
}
