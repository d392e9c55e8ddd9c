// Reading buffers, which lie on the device just as they were loaded. Places count in words.
// uses common.wgsl

// The cuts of all items, each a low, a high, a value and whether it is soft; then the tasks, each
// an item, a block and two words that depend on the kernel. A workgroup carries out one task.
@group(0) @binding(3) var<storage> tasks: array<vec4u>;
@group(0) @binding(4) var<storage> geometry: array<u32>;

fn float_at(at: u32) -> f32 {
  return bitcast<f32>(geometry[at]);
}

fn floats_at(at: u32, stride: u32) -> vec3f {
  return vec3f(float_at(at), float_at(at + stride), float_at(at + 2 * stride));
}

fn u16_at(plane: u32, index: u32) -> u32 {
  return (geometry[plane + (index >> 1)] >> ((index & 1) << 4)) & 0xFFFF;
}

fn i16_at(plane: u32, index: u32) -> f32 {
  return f32(bitcast<i32>(u16_at(plane, index) << 16) >> 16);
}

fn u8_at(plane: u32, index: u32) -> u32 {
  return (geometry[plane + (index >> 2)] >> ((index & 3) << 3)) & 0xFF;
}

fn i8_at(plane: u32, index: u32) -> f32 {
  return f32(bitcast<i32>(u8_at(plane, index) << 24) >> 24);
}

fn cut_of(item: u32, axis: u32) -> vec4f {
  return bitcast<vec4f>(tasks[items[item].first_cut + axis]);
}

// Applies `DrawItem::tint` to the three low bytes.
fn tinted(item: u32, color: u32) -> u32 {
  let tint = items[item].tint;
  return select((color & 0xFF000000) | (((color >> 2) & 0x3F3F3F) + tint), color, tint == 0);
}

// The same for a colour in which white is 255 * `unit`.
fn tinted3(item: u32, color: vec3f, unit: f32) -> vec3f {
  let tint = items[item].tint;
  return select(color * (63.0 / 255) + unit * unpack_bytes(tint).rgb, color, tint == 0);
}
