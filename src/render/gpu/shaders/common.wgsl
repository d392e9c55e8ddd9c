// What every kernel that draws has. A line "// uses FILE" puts that file ahead of this one, once.
// The constants, and the structs that the host fills, come from shader_source.cpp.
// wgpu-native does not zero workgroup memory, whatever WGSL says, so kernels do that themselves.
// It also evaluates both sides of && and ||, so neither side may have an effect.

@group(0) @binding(0) var<uniform> frame: Frame;
@group(0) @binding(2) var<storage> items: array<Item>;

const kLog2OfE = 1.44269504;

// Some pixels, both ends included.
struct Box {
  low: vec2i,
  high: vec2i,
}

fn is_empty(box: Box) -> bool {
  return any(box.low > box.high);
}

// The pixels of `within` from `low` to `high`, which are whole numbers of any size.
fn box_within(low: vec2f, high: vec2f, within: Box) -> Box {
  let least = vec2f(within.low);
  let most = vec2f(within.high);
  return Box(max(vec2i(clamp(low, least, most + 1)), within.low),
             min(vec2i(clamp(high, least - 1, most)), within.high));
}

// Those whose centres lie from `low` to `high`.
fn centres_within(low: vec2f, high: vec2f, within: Box) -> Box {
  return box_within(ceil(low - 0.5), floor(high - 0.5), within);
}

fn unpack_box(words: vec2u) -> Box {
  return Box(vec2i(vec2u(words.x & 0xFFFF, words.x >> 16)),
             vec2i(vec2u(words.y & 0xFFFF, words.y >> 16)));
}

// The rows that are being drawn.
fn band() -> Box {
  return Box(vec2i(0, frame.top), vec2i(frame.width, frame.bottom) - 1);
}

// Those of the depth buffer, which has a margin for eye-dome lighting.
fn opaque_band() -> Box {
  return Box(vec2i(0, frame.opaque_top), vec2i(frame.width, frame.opaque_bottom) - 1);
}

// The depth buffer has the complement of the bits of each depth, and then that of each look. So the
// greatest wins, and 0 is empty.
fn opaque_index(pixel: vec2i) -> u32 {
  return u32((pixel.y - frame.opaque_top) * frame.width + pixel.x);
}

fn bits_of_depth(depth: f32) -> u32 {
  return bitcast<u32>(depth) & 0x7FFFFFFF;
}

fn has(item: u32, flag: u32) -> bool {
  return (items[item].flags & flag) != 0;
}

fn sums(item: u32) -> bool {
  let blend = items[item].blend;
  return blend == kAdditive || blend == kLuminous || blend == kVolumetric;
}

fn veils(item: u32) -> bool {
  return items[item].blend == kNormal || items[item].blend == kOpaque;
}

// Whether the item has this pixel in a dissolve.
fn owns(item: u32, pixel: vec2i) -> bool {
  let dither = u32(pixel.x) * kDitherX + u32(pixel.y) * kDitherY;
  return dither - items[item].dither_first <= items[item].dither_last;
}

// From a buffer's coordinates to x and y, before they are divided by it, and the depth.
fn seen_from_eye(item: u32, place: vec3f) -> vec3f {
  let x = items[item].row_x;
  let y = items[item].row_y;
  let z = items[item].row_z;
  return vec3f(dot(x.xyz, place) + x.w, dot(y.xyz, place) + y.w, dot(z.xyz, place) + z.w);
}

// What sizes at `depth` are multiplied by.
fn nearness_of(depth: f32) -> f32 {
  return select(1 / depth, 1, frame.orthographic != 0);
}

// The depth that is as long as a pixel is wide at `depth`.
fn pixel_size_at(depth: f32) -> f32 {
  return select(depth, 1, frame.orthographic != 0) / frame.focal_length;
}

fn is_finite(value: f32) -> bool {
  return (bitcast<u32>(value) & 0x7F800000) != 0x7F800000;
}

fn unpack_bytes(word: u32) -> vec4f {
  return vec4f((vec4u(word) >> vec4u(0, 8, 16, 24)) & vec4u(0xFF));
}

fn pack_bytes(values: vec4f) -> u32 {
  let bytes = vec4u(clamp(values + 0.5, vec4f(0), vec4f(255))) << vec4u(0, 8, 16, 24);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

fn spacing_of(look: u32) -> f32 {
  return bitcast<f32>(((look >> 24) << 21) + kSpacingBias);
}

// `base` to a power above 0. A base of 0 or less gives next to 0.
fn raised(base: f32, exponent: f32) -> f32 {
  return exp2(clamp(log2(max(base, 1e-30)) * exponent, -63, 63));
}

fn raised3(base: vec3f, exponent: f32) -> vec3f {
  return vec3f(raised(base.x, exponent), raised(base.y, exponent), raised(base.z, exponent));
}

// In a graded picture a shade from 0 to 1 stands for light from 0 to 4.
fn light_of_shade(shade: vec3f) -> vec3f {
  let square = min(shade * shade, vec3f(1));
  return 0.8 * square / (1.2 - square);
}

fn shade_of_light(light: vec3f) -> vec3f {
  let kept = clamp(light, vec3f(0), vec3f(4));
  return sqrt(1.2 * kept / (kept + 0.8));
}

// How much shows at `depth` of what fades in from the depth `start` to twice that.
fn faded_in(depth: f32, start: f32) -> f32 {
  if (start <= 0) { return 1; }
  let share = saturate(depth / start - 1);
  return share * share * (3 - 2 * share);
}
