// Triangles that are not opaque to sprites.
// uses corners.wgsl
// uses sprites.wgsl

@compute @workgroup_size(kMeshBlockSize)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let task = tasks[job.first_task + group.x];
  let block = block_of(task);
  project_vertices(block, lane);
  if (lane >= block.triangles) { return; }
  let slot = task.z + lane;
  let t = triangle_of(block, lane);
  if (!enter(task, slot, box_of(t, band()), (t.depth.x + t.depth.y + t.depth.z) / 3)) { return; }
  let surface = surface_of(block, lane);
  put_words(slot, 0, vec4u(bitcast<vec3u>(t.x), surface.texture));
  put_words(slot, 1, vec4u(bitcast<vec3u>(t.y), surface.alphas));
  put_third(slot, t.color, block.item, kMesh);
  put(slot, 3, vec4f(t.depth, surface.u.x));
  put(slot, 4, vec4f(surface.extra[0], surface.u.y));
  put(slot, 5, vec4f(surface.extra[1], surface.u.z));
  put(slot, 6, vec4f(surface.extra[2], 0));
  put(slot, 7, vec4f(surface.v, 0));
}
