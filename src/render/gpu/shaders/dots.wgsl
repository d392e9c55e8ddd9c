// Projecting points.
// uses geometry.wgsl

struct Dot {
  at: vec2f,
  radius: f32,
  depth: f32,
  look: u32,
  // Of a point with light: how bright the middle of the disc is.
  peak: f32,
  seen: bool,
}

fn place_of_point(item: u32, block: u32, lane: u32) -> vec4u {
  if (has(item, kWide)) {
    let at = items[item].start + block * 4 * kBlockPoints + lane;
    return vec4u(bitcast<vec3u>(floats_at(at, kBlockPoints)), geometry[at + 3 * kBlockPoints]);
  }
  const kAxis = kBlockPoints / 2;
  let at = items[item].start + block * 5 * kAxis;
  let place = vec3u(u16_at(at, lane), u16_at(at + kAxis, lane), u16_at(at + 2 * kAxis, lane));
  return vec4u(bitcast<vec3u>(vec3f(place)), geometry[at + 3 * kAxis + lane]);
}

fn project_point(item: u32, block: u32, lane: u32) -> Dot {
  let index = block * kBlockPoints + lane;
  let stored = place_of_point(item, block, lane);
  let at = seen_from_eye(item, bitcast<vec3f>(stored.xyz));
  var seen = index < items[item].count && at.z >= frame.near_plane && is_finite(at.z);

  var whole = spacing_of(stored.w);
  if (items[item].radii != 0) { whole = float_at(items[item].radii + index); }
  var shown = whole;
  if (items[item].cuts != 0) {
    var left = whole * whole;
    for (var axis = 0u; axis < items[item].cuts; axis++) {
      let cut = cut_of(item, axis);
      let own = float_at(items[item].hidden + axis * items[item].stride + index);
      if (cut.w != 0) {
        left -= (own - cut.z) * (own - cut.z);
      } else {
        seen = seen && own >= cut.x && own <= cut.y;
      }
      seen = seen && is_finite(own);
    }
    seen = seen && left >= 0;
    shown = sqrt(max(left, 0));
  }
  let size = 0.5 * items[item].size;
  let nearness = nearness_of(at.z);
  let scale = nearness * size.x;
  let wanted = max(shown * scale, size.y);
  var peak = 1.0;
  if (items[item].weights != 0) {
    // A disc drawn wider than it is, or cut smaller, keeps the light that is its due.
    var share = select(scale, items[item].fixed_light, items[item].fixed_light > 0) / wanted;
    if (shown < whole) { share *= shown / whole; }
    peak = float_at(items[item].weights + index) * share * share;
  }
  return Dot(at.xy * nearness, min(wanted, size.z), at.z, tinted(item, stored.w), peak, seen);
}
