// Lays sprites on the canvas front to back, a workgroup to a tile and a thread to a pixel.
//
// The threads fetch `kStaged` sprites together, and mark for each the columns and the rows of cells
// that its box has. Each then visits only those that are marked in both its column and its row.
// uses pen.wgsl
// uses triangle.wgsl

@group(0) @binding(1) var<uniform> job: DealJob;
@group(0) @binding(6) var<storage, read_write> opaque: array<u32>;
@group(0) @binding(7) var<storage, read_write> sprites: array<vec4u>;
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;
// Planes of film, whose last number is the share that it hides, of sums, and of peaks.
@group(0) @binding(9) var<storage, read_write> canvas: array<vec4f>;

const kThreads = kTileSide * kTileSide;
const kStaged = select(select(64u, 128u, kSpriteSize <= 4), 256u, kSpriteSize <= 3);
const kCellSide = 2u;
const kCells = kTileSide / kCellSide;
const kMarkWords = kStaged / 32;
const kMarks = 2 * kCells * kMarkWords;

var<workgroup> staged: array<vec4u, kSpriteSize * kStaged>;
// Two sets, so that one can be wiped while the other is filled.
var<workgroup> marks: array<atomic<u32>, 2 * kMarks>;
var<workgroup> closed_pixels: atomic<u32>;
var<workgroup> shared_range: vec2u;
var<workgroup> goes_on: u32;

var<private> film: vec3f;
var<private> clear: f32;
var<private> summed: vec3f;
var<private> peaks: vec3f;

fn words_of(sprite: u32, index: u32) -> vec4u {
  return staged[index * kStaged + sprite];
}

fn floats_of(sprite: u32, index: u32) -> vec4f {
  return bitcast<vec4f>(words_of(sprite, index));
}

fn point_dab(sprite: u32, color: vec3f, centre: vec2f) -> Dab {
  let disc = floats_of(sprite, 0);
  let more = floats_of(sprite, 1);
  let square = min(dot(centre - disc.xy, centre - disc.xy) * disc.z, 1);
  // At a share p of its radius, a point has (1 - p^2)^4 of its peak.
  var share = (1 - square) * (1 - square);
  share *= share;
  if (kAnyOptics && more.x > 0) {  // or (0.01^(p^b) - 0.01) / 0.99
    share =
        select(0, max((exp2(log2(0.01) * raised(square, more.x)) - 0.01) / 0.99, 0), square < 1);
  }
  return Dab(color, min(share * disc.w, more.y), more.w);
}

fn splat_dab(sprite: u32, item: u32, color: vec3f, centre: vec2f) -> Dab {
  let shape = floats_of(sprite, 0);
  let more = floats_of(sprite, 1);
  let at = centre - shape.xy;
  let scaled = vec2f((at.x - shape.z * at.y) * shape.w, at.y * more.x);
  let power = more.y - dot(scaled, scaled);
  var alpha = select(0, exp2(power), power >= more.z);
  if (kPlain) { return Dab(color, min(alpha, kMostAlpha), more.w); }
  let blend = items[item].blend;
  if (kAnyOptics && has(item, kOptics)) {
    // It is lowered so that it ends at 0, and may be brighter than its colour.
    alpha = max(alpha - exp2(more.z), 0);
    if (blend == kNormal) { return Dab(color * max(alpha, 1), min(alpha, 1), more.w); }
  } else {
    alpha = min(alpha, select(select(1, kMostLight, sums(item)), kMostAlpha, blend == kNormal));
  }
  if (blend == kOpaque) { return Dab(color * alpha, f32(power >= more.z), more.w); }
  return Dab(color, alpha, more.w);
}

fn triangle_dab(sprite: u32, item: u32, colors: vec3u, pixel: vec2i) -> Dab {
  let x = words_of(sprite, 0);
  let y = words_of(sprite, 1);
  let depths = floats_of(sprite, 3);
  let t = Triangle(bitcast<vec3f>(x.xyz), bitcast<vec3f>(y.xyz), depths.xyz, colors);
  let coverage = coverage_of(t, pixel);
  if (!coverage.inside) { return Dab(); }
  let a = floats_of(sprite, 4);
  let b = floats_of(sprite, 5);
  let surface = Surface(vec3f(depths.w, a.w, b.w), floats_of(sprite, 7).xyz,
                        mat3x3f(a.xyz, b.xyz, floats_of(sprite, 6).xyz), y.w, x.w);
  let color = shade_triangle(item, t, surface, coverage);
  return Dab(color.rgb / 255, max(color.a, 0), coverage.depth);
}

fn is_of_kind(tag: u32, kind: u32) -> bool {
  return (kKinds & (1u << kind)) != 0 && (kKinds == (1u << kind) || (tag & 3) == kind);
}

fn dab_of(sprite: u32, third: vec4u, pixel: vec2i) -> Dab {
  let item = third.w >> 2;
  let centre = vec2f(pixel) + 0.5;
  if (is_of_kind(third.w, kSplats)) {
    return splat_dab(sprite, item, bitcast<vec3f>(third.xyz), centre);
  }
  if (is_of_kind(third.w, kPoints)) { return point_dab(sprite, bitcast<vec3f>(third.xyz), centre); }
  if (is_of_kind(third.w, kLines)) {
    let ends = floats_of(sprite, 0);
    let sides = floats_of(sprite, 1);
    let more = floats_of(sprite, 3);
    return line_dab(item, Line(ends.xy, ends.zw, sides.xy, sides.zw, third.xy, third.z, more.x,
                               more.y, more.z, more.w), centre);
  }
  if (is_of_kind(third.w, kMesh)) { return triangle_dab(sprite, item, third.xyz, pixel); }
  return Dab();
}

// Lays a veil behind all that the film has.
fn lay(color: vec3f, given: f32, hidden: f32) {
  film += color * (given * clear);
  clear -= hidden * clear;
}

// (1 - e^-q) / q
fn escaping_share(q: f32) -> f32 {
  return select((1 - exp(-min(q, 60))) / max(q, 0.2), (q / 6 - 0.5) * q + 1, q < 0.2);
}

// Paints as the item's layer says, behind what is opaque at the depth `wall`.
fn brush(item: u32, dab: Dab, pixel: vec2i, wall: f32) {
  if (kPlain) {
    let alpha = select(0, dab.alpha, dab.depth <= wall && clear >= kClosed);
    lay(dab.color, alpha, alpha);
    return;
  }
  let blend = items[item].blend;
  let alpha = dab.alpha * items[item].gain;
  if (blend == kAdditive) {
    summed += dab.color * alpha;
  } else if (dab.depth > wall || clear < kClosed) {
    return;
  } else if (blend == kLuminous) {
    summed += dab.color * (alpha * clear);
  } else if (blend == kMax) {
    peaks = max(peaks, dab.color * (alpha * clear));
  } else if (blend == kVolumetric) {
    let thickness = alpha * items[item].absorption;
    let escaping = escaping_share(thickness);
    lay(dab.color, alpha * escaping, thickness * escaping);
  } else if (owns(item, pixel)) {
    lay(select(dab.color, light_of_shade(dab.color), has(item, kAsLight)), alpha, alpha);
  }
}

fn stage(sprite: u32, slot: u32, corner: vec2i, first_mark: u32) {
  for (var i = 0u; i < kSpriteSize; i++) {
    staged[i * kStaged + sprite] = sprites[slot * kSpriteSize + i];
  }
  let box = unpack_box(vec2u(lists[job.boxes + 2 * slot], lists[job.boxes + 2 * slot + 1]));
  let low = vec2u(max(box.low - corner, vec2i(0))) / kCellSide;
  let high = min(vec2u(box.high - corner), vec2u(kTileSide - 1)) / kCellSide;
  let at = first_mark + (sprite / 32) * 2 * kCells;
  let bit = 1u << (sprite & 31);
  for (var x = low.x; x <= high.x; x++) { atomicOr(&marks[at + x], bit); }
  for (var y = low.y; y <= high.y; y++) { atomicOr(&marks[at + kCells + y], bit); }
}

// Neighbouring threads have neighbouring pixels, along a Z-order curve.
fn place_in_tile(lane: u32) -> vec2u {
  var bits = vec2u(lane, lane >> 1) & vec2u(0x55);
  bits = (bits | (bits >> vec2u(1))) & vec2u(0x33);
  return (bits | (bits >> vec2u(2))) & vec2u(0x0F);
}

@compute @workgroup_size(kThreads)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let tile = group.y * frame.tile_columns + group.x;
  if (lane == 0) {
    shared_range = vec2u(lists[job.ranges + tile], lists[job.ranges + tile + 1]);
    atomicStore(&closed_pixels, 0);
  }
  if (lane < kMarks) { atomicStore(&marks[lane], 0); }
  let range = workgroupUniformLoad(&shared_range);
  if (range.x == range.y) { return; }

  let corner = band().low + vec2i(group.xy * kTileSide);
  let cell = place_in_tile(lane) / kCellSide;
  let pixel = corner + vec2i(place_in_tile(lane));
  let in_band = all(pixel <= band().high);
  let index = u32((pixel.y - frame.top) * frame.width + pixel.x);
  var wall = 3.4e38;
  clear = 1;
  if (in_band) {
    if (frame.looks != 0) {
      let held = opaque[opaque_index(pixel)];
      wall = select(bitcast<f32>(~held), wall, held == 0);
    }
    if (frame.film != kNoPlane) {
      film = canvas[frame.film + index].rgb;
      clear = 1 - canvas[frame.film + index].a;
    }
    if (frame.sums != kNoPlane) { summed = canvas[frame.sums + index].rgb; }
    if (frame.peaks != kNoPlane) { peaks = canvas[frame.peaks + index].rgb; }
  }

  var open = true;
  var first_mark = 0u;
  for (var first = range.x; first < range.y; first += kStaged) {
    if (lane < min(kStaged, range.y - first)) {
      stage(lane, lists[job.pairs + 2 * (first + lane) + 1], corner, first_mark);
    }
    if (lane < kMarks) { atomicStore(&marks[kMarks - first_mark + lane], 0); }
    if (lane == 0) { goes_on = kThreads - atomicLoad(&closed_pixels); }
    if (workgroupUniformLoad(&goes_on) == 0) { break; }
    for (var word = 0u; word < kMarkWords && open && in_band; word++) {
      let at = first_mark + word * 2 * kCells;
      var left = atomicLoad(&marks[at + cell.x]) & atomicLoad(&marks[at + kCells + cell.y]);
      for (; left != 0; left &= left - 1) {
        let sprite = 32 * word + firstTrailingBit(left);
        let third = words_of(sprite, 2);
        brush(third.w >> 2, dab_of(sprite, third, pixel), pixel, wall);
      }
    }
    if (open && (!in_band || (frame.closes != 0 && clear < kClosed))) {
      open = false;
      atomicAdd(&closed_pixels, 1);
    }
    first_mark = kMarks - first_mark;
    workgroupBarrier();
  }

  if (lane == 0 && atomicLoad(&closed_pixels) == kThreads) { lists[kClosedTilesAt + tile] = 1; }
  if (in_band) {
    if (frame.film != kNoPlane) { canvas[frame.film + index] = vec4f(film, 1 - clear); }
    if (frame.sums != kNoPlane) { canvas[frame.sums + index] = vec4f(summed, 0); }
    if (frame.peaks != kNoPlane) { canvas[frame.peaks + index] = vec4f(peaks, 0); }
  }
}
