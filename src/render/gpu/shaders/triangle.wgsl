// Which pixels a triangle covers, and their colours.
// uses common.wgsl

// A table of `kTextureWords` for each texture: its width, height, levels and manner, and where each
// level starts. The texels follow.
@group(0) @binding(5) var<storage> textures: array<u32>;

// Marks the colour of a corner that is too near or too far aside to be on the grid.
const kUnprojected = 0x80000000u;

// Each vector has a number for each corner. `x` and `y` count in pixels from the centre of the
// first, or else are as `seen_from_eye` gives them.
struct Triangle {
  x: vec3f,
  y: vec3f,
  depth: vec3f,
  color: vec3u,
}

// What only its colours need.
struct Surface {
  u: vec3f,
  v: vec3f,
  // For each corner, its place in the buffer, or with optics its turned normal.
  extra: mat3x3f,
  alphas: u32,
  texture: u32,  // where its table is, or 0
}

struct Coverage {
  inside: bool,
  clockwise: bool,
  // Of the second and third corners.
  weights: vec2f,
  depth: f32,
  // The share of the triangle that the pixel takes, over 2.
  area: f32,
}

fn mixed(weights: vec2f, values: vec3f) -> f32 {
  return values.x + dot(weights, values.yz - values.x);
}

fn mixed3(weights: vec2f, a: vec3f, b: vec3f, c: vec3f) -> vec3f {
  return a + weights.x * (b - a) + weights.y * (c - a);
}

// Nothing is clipped: edges are taken in homogeneous coordinates. Two triangles that share an edge
// leave no pixel along it out, and cover none twice.
fn coverage_of(t: Triangle, pixel: vec2i) -> Coverage {
  let off_grid = t.color >= vec3u(kUnprojected);
  let x = vec3i(select(t.x, vec3f(0), off_grid) * f32(kSubpixels)) - pixel.x * i32(kSubpixels);
  let y = vec3i(select(t.y, vec3f(0), off_grid) * f32(kSubpixels)) - pixel.y * i32(kSubpixels);
  // The integers may wrap, but are right wherever the floats say that the result is small.
  let rough = vec3f(x.yzx) * vec3f(y.zxy) - vec3f(y.yzx) * vec3f(x.zxy);
  let exact = select(rough, vec3f(x.yzx * y.zxy - y.yzx * x.zxy), abs(rough) < vec3f(0x1p30));
  // A power of two, which rounds nothing, keeps products of depths in range.
  let farthest = max(abs(t.depth.x), max(abs(t.depth.y), abs(t.depth.z)));
  let flat = frame.orthographic != 0;
  let unit = select(bitcast<f32>(0x7F000000 - (bitcast<u32>(farthest) & 0x7F800000)), 1, flat);
  let w = select(t.depth * unit, vec3f(1), flat);
  var edges = exact * (w.yzx * w.zxy) / f32(kSubpixels * kSubpixels);
  var across = vec3f(y.yzx - y.zxy);
  var down = vec3f(x.zxy - x.yzx);
  if (any(off_grid)) {
    let centre = vec2f(pixel) + 0.5;
    let hx = select(vec3f(x) * w / f32(kSubpixels), t.x * unit - centre.x * w, off_grid);
    let hy = select(vec3f(y) * w / f32(kSubpixels), t.y * unit - centre.y * w, off_grid);
    // Both triangles at an edge take its ends in one order, so that they round alike.
    let turn = (hx.yzx < hx.zxy) | ((hx.yzx == hx.zxy) & (hy.yzx < hy.zxy));
    let product = select(hx.yzx, hx.zxy, turn) * select(hy.zxy, hy.yzx, turn) -
                  select(hy.yzx, hy.zxy, turn) * select(hx.zxy, hx.yzx, turn);
    let loose = off_grid.yzx | off_grid.zxy;
    edges = select(edges, select(product, -product, turn), loose);
    across = select(across, hy.yzx - hy.zxy, loose);
    down = select(down, hx.zxy - hx.yzx, loose);
  }
  let sum = edges.x + edges.y + edges.z;
  let side = sign(sum);
  // A pixel centre that lies on an edge belongs to the triangle on its right, or else below it.
  let owned = side * select(across, down, across == vec3f(0)) > vec3f(0);
  if (!all((side * edges > vec3f(0)) | ((edges == vec3f(0)) & owned))) { return Coverage(); }
  let weights = edges / sum;
  let depth = select(max(mixed(weights.yz, t.depth), frame.near_plane), dot(weights, t.depth),
                     any(off_grid));
  let own_w = dot(weights, w);
  return Coverage(depth >= frame.near_plane, sum > 0, weights.yz, depth, own_w * own_w / abs(sum));
}

// The two texels around a coordinate, and the weight of the second.
struct TexelPair {
  first: u32,
  second: u32,
  weight: f32,
}

fn texels_around(coordinate: f32, size: u32, wrap: u32, nearest: bool) -> TexelPair {
  var at = coordinate;
  if (wrap == kRepeat) { at -= floor(at); }
  if (wrap == kMirror) { at = abs(at - 2 * round(0.5 * at)); }
  var place = select(0, min(at, 1), at > 0 && is_finite(at)) * f32(size) - 0.5;
  if (nearest) { place = min(floor(place + 0.5), f32(size) - 1); }
  let first = i32(floor(place));
  let last = size - 1;
  return TexelPair(select(u32(first), select(0, last, wrap == kRepeat), first < 0),
                   select(u32(first + 1), select(last, 0, wrap == kRepeat), first >= i32(last)),
                   place - floor(place));
}

fn texel_at(at: u32, srgb: bool) -> vec4f {
  let bytes = unpack_bytes(textures[at]);
  if (!srgb) { return bytes; }
  let curved = 255 * raised3((bytes.rgb / 255 + 0.055) / 1.055, 2.4);
  return vec4f(select(curved, bytes.rgb / 12.92, bytes.rgb < vec3f(11)), bytes.a);
}

// Filtered between texels and between levels, out of 255. `uv_area` is that of a pixel.
fn sample_texture(table: u32, uv: vec2f, uv_area: f32) -> vec4f {
  let size = vec2u(textures[table], textures[table + 1]);
  let manner = textures[table + 3];
  let texels = uv_area * f32(size.x) * f32(size.y);
  let level =
      min(0.5 * log2(select(1, min(texels, 1e30), texels > 1)), f32(textures[table + 2] - 1));
  let nearest = (manner & kNearest) != 0;
  var sum = vec4f(0);
  for (var index = u32(level); f32(index) < level + 1; index++) {
    let own = max(size >> vec2u(index), vec2u(1));
    let x = texels_around(uv.x, own.x, (manner >> 8) & 3, nearest);
    let y = texels_around(uv.y, own.y, (manner >> 10) & 3, nearest);
    for (var corner = 0u; corner < 4; corner++) {
      let right = (corner & 1) != 0;
      let lower = corner >= 2;
      let at = select(y.first, y.second, lower) * own.x + select(x.first, x.second, right);
      sum += texel_at(textures[table + 4 + index] + at, (manner & kSrgb) != 0) *
             (1 - abs(level - f32(index))) * select(1 - x.weight, x.weight, right) *
             select(1 - y.weight, y.weight, lower);
    }
  }
  return sum;
}

// Lights `color` as the optics say, for a normal of any length. Light counts to 255.
fn lit_with_optics(item: u32, color: vec3f, normal: vec3f, from_behind: bool) -> vec3f {
  let own = color * items[item].color_scale;
  if (items[item].normals == 0) { return own; }
  // A facet is lit on the side that faces the plane of the eye.
  let turned = select(from_behind, normal.z >= 0, has(item, kFlat));
  let unit = normal * (select(1.0, -1.0, turned) * inverseSqrt(dot(normal, normal) + 1e-30));
  let diffuse = mix(raised(0.5 * dot(kToLight.xyz, unit) + 0.5, items[item].shade_exponent), 1,
                    items[item].ambient);
  let gloss = raised(dot(kHalfway.xyz, unit), items[item].shininess) * items[item].specular;
  return own * diffuse + 255 * gloss;
}

// Red, green and blue out of 255, and an alpha, which is negative where there is no surface.
fn shade_triangle(item: u32, t: Triangle, surface: Surface, coverage: Coverage) -> vec4f {
  let weights = coverage.weights;
  let extra = mixed3(weights, surface.extra[0], surface.extra[1], surface.extra[2]);
  var kept = true;
  if (has(item, kCut)) {
    let slack = kCutRounding *
                max(abs(surface.extra[0]), max(abs(surface.extra[1]), abs(surface.extra[2])));
    kept = all((extra + slack >= items[item].shown_min.xyz) &
               (extra - slack <= items[item].shown_max.xyz));
  }
  var color = mixed3(weights, unpack_bytes(t.color.x).rgb, unpack_bytes(t.color.y).rgb,
                     unpack_bytes(t.color.z).rgb);
  var of_texture = 255.0;
  if (kAnyTextures && surface.texture != 0) {
    let u = surface.u.yz - surface.u.x;
    let v = surface.v.yz - surface.v.x;
    let texel = sample_texture(surface.texture,
                               vec2f(mixed(weights, surface.u), mixed(weights, surface.v)),
                               abs(u.x * v.y - v.x * u.y) * coverage.area);
    color *= texel.rgb / 255;
    of_texture = texel.a;
    kept = kept && texel.a >= f32(textures[surface.texture + 3] & 0xFF) - 0.5;
  }
  var alpha = 1.0;
  if (kAnyOptics && has(item, kOptics)) {
    color = lit_with_optics(item, color, extra, coverage.clockwise);
    alpha = max(mixed(weights, unpack_bytes(surface.alphas).xyz), 0) * of_texture / (255 * 255);
    kept = kept && (!has(item, kOneSided) || coverage.clockwise == has(item, kMirrored)) &&
           (items[item].blend != kOpaque || alpha >= items[item].alpha_cutoff - 1e-3);
  }
  return vec4f(color, select(-1, alpha, kept));
}
