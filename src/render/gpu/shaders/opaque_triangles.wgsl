// Small triangles take a thread each, and all threads share each large one.
// uses corners.wgsl
// uses depth_buffer.wgsl

const kMostPixelsOfSmall = 256;

var<workgroup> large: array<u32, kMeshBlockSize>;
var<workgroup> large_count: atomic<u32>;

fn fill(block: Block, index: u32, within: Box, skipped: vec2i, stride: i32) {
  let item = block.item;
  let t = triangle_of(block, index);
  let box = box_of(t, within);
  // The first pass needs a colour only to know whether there is a surface.
  let shades = job.plane != 0 || has(item, kCut | kOptics) ||
               (block.texture != 0 && (textures[block.texture + 3] & 0xFF) != 0);
  for (var y = box.low.y + skipped.y; y <= box.high.y; y += stride) {
    for (var x = box.low.x + skipped.x; x <= box.high.x; x += stride) {
      let pixel = vec2i(x, y);
      let coverage = coverage_of(t, pixel);
      if (!coverage.inside || !owns(item, pixel)) { continue; }
      if (!is_nearest(opaque_index(pixel), coverage.depth)) { continue; }
      var color = vec4f(0);
      if (shades) { color = shade_triangle(item, t, surface_of(block, index), coverage); }
      if (color.a < 0) { continue; }
      if (kAnyOptics && has(item, kOptics)) {
        color = vec4f(255 * shade_of_light(color.rgb / 255), 0);
      }
      plot(opaque_index(pixel), coverage.depth, pack_bytes(color) | kLitAlready);
    }
  }
}

// A task has a box to draw in.
@compute @workgroup_size(kMeshBlockSize)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  let block = block_of(task);
  let within = unpack_box(task.zw);
  if (lane == 0) { atomicStore(&large_count, 0); }
  project_vertices(block, lane);
  var has_small = false;
  if (lane < block.triangles) {
    let box = box_of(triangle_of(block, lane), within);
    let size = box.high - box.low + 1;
    if (!is_empty(box)) {
      has_small = size.x * size.y <= kMostPixelsOfSmall;
      if (!has_small) { large[atomicAdd(&large_count, 1)] = lane; }
    }
  }
  workgroupBarrier();
  let count = atomicLoad(&large_count);
  for (var i = 0u; i < count + u32(has_small); i++) {
    let own = i == count;
    fill(block, select(large[i % kMeshBlockSize], lane, own), within,
         select(vec2i(vec2u(lane & 15, lane >> 4)), vec2i(0), own), select(16, 1, own));
  }
}
