// Soft points to sprites.
// uses dots.wgsl
// uses sprites.wgsl

@compute @workgroup_size(kBlockPoints)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  let item = task.x;
  let slot = task.z + lane;
  let point = project_point(item, block_in(task), lane);
  if (!point.seen) {
    leave_empty(slot);
    return;
  }
  let box = centres_within(point.at - point.radius, point.at + point.radius, band());
  if (!enter(task, slot, box, point.depth)) { return; }
  var peak = point.peak;
  var color = unpack_bytes(point.look).rgb / 255;
  var half_of_exponent = 0.0;
  if (has(item, kOptics)) {
    if (frame.orthographic == 0) { peak *= faded_in(point.depth, items[item].near_fade); }
    color *= items[item].color_scale;
    half_of_exponent = exp2(6 * f32(point.look >> 24) / kSharpest - 3);
  }
  // Where nothing can hide it, the brightest is that with the brightest colour.
  if (has(item, kBare)) { peak = 1; }
  let most = select(1, peak, sums(item) || has(item, kOptics));
  put(slot, 0, vec4f(point.at, 1 / (point.radius * point.radius), peak));
  put(slot, 1, vec4f(half_of_exponent, most, 0, point.depth));
  put_third(slot, bitcast<vec3u>(color), item, kPoints);
}
