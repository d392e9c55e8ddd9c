// Atomics have only 32 bits, so all that is opaque is drawn twice: for the nearest depth, and then
// for the least look at that depth. Both passes run one pipeline, and so find the very same depths.
// The order in which anything is drawn does not matter.
// uses common.wgsl

@group(0) @binding(1) var<uniform> job: OpaqueJob;
@group(0) @binding(6) var<storage, read_write> opaque: array<atomic<u32>>;

fn is_nearest(index: u32, depth: f32) -> bool {
  return ~bits_of_depth(depth) >= atomicLoad(&opaque[index]);
}

fn plot(index: u32, depth: f32, look: u32) {
  atomicMax(&opaque[job.plane + index], ~select(look, bits_of_depth(depth), job.plane == 0));
}
