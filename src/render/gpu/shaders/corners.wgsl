// Projects and lights the triangles of a block, a thread for each vertex and then for each
// triangle.
// uses geometry.wgsl
// uses triangle.wgsl

struct Block {
  item: u32,
  first_vertex: u32,
  first_triangle: u32,
  vertices: u32,
  triangles: u32,
  texture: u32,
}

// The bits of x, y and depth, and the colour.
var<workgroup> corners: array<vec4u, kMeshBlockSize>;

fn block_of(task: vec4u) -> Block {
  let at = items[task.x].blocks + 4 * (task.y & 0xFFFF);
  let number = u16_at(at, 6);
  return Block(task.x, geometry[at], geometry[at + 1], u16_at(at, 4), u16_at(at, 5),
               select(items[task.x].textures + (number - 1) * kTextureWords, 0, number == 0));
}

// It goes right, down and forward, and has any length.
fn normal_at(item: u32, index: u32) -> vec3f {
  let at = items[item].normals;
  let stride = items[item].normal_stride;
  let own = vec3f(i8_at(at, index), i8_at(at + stride, index), i8_at(at + 2 * stride, index));
  return vec3f(dot(items[item].turn_x.xyz, own), dot(items[item].turn_y.xyz, own),
               dot(items[item].turn_z.xyz, own));
}

fn unit_of(v: vec3f) -> vec3f {
  return v * inverseSqrt(dot(v, v) + 1e-30);
}

// A soft light on whichever side of the surface is seen. `at` is as `seen_from_eye` gives it.
fn light_at(item: u32, index: u32, at: vec3f, suddenness: f32) -> f32 {
  let normal = unit_of(normal_at(item, index));
  let aside = (at.xy - 0.5 * vec2f(vec2i(frame.width, frame.height)) * at.z) / frame.focal_length;
  let away = select(dot(normal, unit_of(vec3f(aside, at.z))), normal.z, frame.orthographic != 0);
  let half = 0.5 * dot(kTowardsLight, normal) * clamp(-away * suddenness, -1, 1) + 0.5;
  return min(half * half * kDiffuse + kAmbient, 1);
}

fn is_lit_ahead(item: u32) -> bool {
  return items[item].normals != 0 && !has(item, kOptics);
}

fn project_vertex(item: u32, index: u32) -> vec4u {
  let stride = items[item].stride;
  var place = floats_at(items[item].positions + index, stride) - items[item].eye.xyz;
  if (items[item].remainders != 0) { place += floats_at(items[item].remainders + index, stride); }
  let at = seen_from_eye(item, place);
  var color = unpack_bytes(items[item].plain_color).rgb;
  let colors = items[item].colors;
  if (colors != 0) {
    let apart = (stride + 3) / 4;
    color = vec3f(vec3u(u8_at(colors, index), u8_at(colors + apart, index),
                        u8_at(colors + 2 * apart, index)));
  }
  color = tinted3(item, color, 1);
  if (is_lit_ahead(item) && !has(item, kFlat)) {
    color *= light_at(item, index, at, kSuddennessOfSmooth);
  }
  let on_grid = round((at.xy * nearness_of(at.z) - 0.5) * f32(kSubpixels)) / f32(kSubpixels);
  let usable = at.z >= frame.near_plane && all(abs(on_grid) < vec2f(kFarthestPixel - 1));
  return vec4u(bitcast<vec3u>(vec3f(select(at.xy, on_grid, usable), at.z)),
               pack_bytes(vec4f(color, 0)) | select(kUnprojected, 0, usable));
}

// Every thread of the workgroup must call it.
fn project_vertices(block: Block, lane: u32) {
  if (lane < block.vertices) {
    corners[lane] = project_vertex(block.item, block.first_vertex + lane);
  }
  workgroupBarrier();
}

fn vertices_of(block: Block, index: u32) -> vec3u {
  let at = items[block.item].triangles;
  let first = 3 * (block.first_triangle + index);
  return vec3u(u8_at(at, first), u8_at(at, first + 1), u8_at(at, first + 2));
}

// The x and the y of each corner as `seen_from_eye` gives them, and what they are divided by.
fn before_division(t: Triangle) -> mat3x3f {
  let w = select(t.depth, vec3f(1), frame.orthographic != 0);
  let off_grid = t.color >= vec3u(kUnprojected);
  return mat3x3f(select((t.x + 0.5) * w, t.x, off_grid), select((t.y + 0.5) * w, t.y, off_grid), w);
}

fn dimmed(color: u32, light: f32) -> u32 {
  return pack_bytes(vec4f(unpack_bytes(color).rgb * light, 0)) | (color & kUnprojected);
}

fn triangle_of(block: Block, index: u32) -> Triangle {
  let own = vertices_of(block, index);
  let a = corners[own.x];
  let b = corners[own.y];
  let c = corners[own.z];
  var t = Triangle(bitcast<vec3f>(vec3u(a.x, b.x, c.x)), bitcast<vec3f>(vec3u(a.y, b.y, c.y)),
                   bitcast<vec3f>(vec3u(a.z, b.z, c.z)), vec3u(a.w, b.w, c.w));
  if (is_lit_ahead(block.item) && has(block.item, kFlat)) {
    let whole = before_division(t);
    let light = light_at(block.item, block.first_triangle + index,
                         vec3f(whole[0].x, whole[1].x, t.depth.x), kSuddennessOfFlat);
    t.color = vec3u(dimmed(a.w, light), dimmed(b.w, light), dimmed(c.w, light));
  }
  return t;
}

// The pixels of `within` that it may cover.
fn box_of(t: Triangle, within: Box) -> Box {
  if (all(t.color < vec3u(kUnprojected))) {
    return box_within(ceil(vec2f(min(t.x.x, min(t.x.y, t.x.z)), min(t.y.x, min(t.y.y, t.y.z)))),
                      floor(vec2f(max(t.x.x, max(t.x.y, t.x.z)), max(t.y.x, max(t.y.y, t.y.z)))),
                      within);
  }
  let whole = before_division(t);
  let low = vec2f(within.low - 1);
  let high = vec2f(within.high + 2);
  let beside = all(t.depth < vec3f(frame.near_plane)) || all(whole[0] < low.x * whole[2]) ||
               all(whole[0] > high.x * whole[2]) || all(whole[1] < low.y * whole[2]) ||
               all(whole[1] > high.y * whole[2]);
  return Box(within.low, select(within.high, vec2i(-1), beside));
}

fn surface_of(block: Block, index: u32) -> Surface {
  let item = block.item;
  let stride = items[item].stride;
  let own = block.first_vertex + vertices_of(block, index);
  var surface = Surface();
  if (kAnyTextures && block.texture != 0) {
    let u = items[item].uvs + own;
    surface.u = vec3f(float_at(u.x), float_at(u.y), float_at(u.z));
    surface.v = vec3f(float_at(u.x + stride), float_at(u.y + stride), float_at(u.z + stride));
    surface.texture = block.texture;
  }
  if (kAnyOptics && has(item, kOptics)) {
    let alphas = items[item].alphas;
    surface.alphas =
        u8_at(alphas, own.x) | (u8_at(alphas, own.y) << 8) | (u8_at(alphas, own.z) << 16);
    if (items[item].normals != 0) {
      let at = select(own, vec3u(block.first_triangle + index), has(item, kFlat));
      surface.extra = mat3x3f(normal_at(item, at.x), normal_at(item, at.y), normal_at(item, at.z));
    }
  } else if (has(item, kCut)) {
    let at = items[item].positions + own;
    surface.extra =
        mat3x3f(floats_at(at.x, stride), floats_at(at.y, stride), floats_at(at.z, stride));
  }
  return surface;
}
