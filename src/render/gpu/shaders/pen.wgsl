// A segment covers the hull of the discs at its two ends, with an edge one pixel soft. The disc at
// its start is the one at the end of the segment before it, so it is taken off again, in whichever
// way undoes the layer's blend. Joints then have neither gaps nor double light.
// uses common.wgsl

struct Line {
  start: vec2f,
  along: vec2f,
  radii: vec2f,
  fronts: vec2f,
  colors: vec2u,
  runs_on: u32,  // a bit for each end beyond which lies another piece of its segment
  // How many lines it stands for, and how many of them begin with it.
  weight: f32,
  starts: f32,
  pixel_size: f32,
  exponent: f32,  // 0 without optics
}

// What a sprite gives a pixel.
struct Dab {
  color: vec3f,
  alpha: f32,
  depth: f32,
}

// With optics, a line has (1 - p^2)^exponent of its peak at a share p of its radius.
fn line_profile(line: Line, p: f32) -> f32 {
  return select(0, raised(1 - p * p, line.exponent), p < 1);
}

fn soft_alpha(item: u32, hull: f32, disc: f32, strength: f32) -> f32 {
  if (items[item].blend == kMax) { return hull * strength; }
  let added = max(hull - disc, 0) * strength;
  return select(added, min(added / max(1 - disc * strength, kLeastClear), 1), veils(item));
}

// The alpha that, with the disc of the segment before, makes up that of the hull.
fn veil_of(line: Line, hull: f32, disc: f32) -> f32 {
  // What is solid is painted in the joint too, so that the nearer segment shows there.
  if (hull >= 1) { return 1; }
  if (line.weight == 1 && line.starts <= 1) {
    let taken = disc - disc * line.starts;
    return min((hull - taken) / max(1 - taken, kLeastClear), 1);
  }
  let clear = log2(max(1 - vec2f(hull, disc), vec2f(kLeastClear)));
  return 1 - exp2(clamp((clear.x - clear.y) * line.weight + clear.y * line.starts, -63, 0));
}

// The brush multiplies it by the gain.
fn line_alpha(item: u32, line: Line, hull: f32, disc: f32, fade: f32) -> f32 {
  if (kPlain) { return veil_of(line, hull * fade, disc * fade); }
  let gain = items[item].gain;
  if (veils(item)) { return veil_of(line, hull * fade * gain, disc * fade * gain) / gain; }
  if (items[item].blend == kMax) { return hull * fade; }
  return fade * ((hull - disc) * line.weight + disc * line.starts);
}

fn line_dab(item: u32, line: Line, centre: vec2f) -> Dab {
  let at = centre - line.start;
  let square = dot(line.along, line.along) + kLeastSquare;
  let growth = line.radii.y - line.radii.x;
  let soft = kAnyOptics && line.exponent > 0;
  let nested = !soft && growth * growth >= square;  // one disc holds the other
  let aside = abs(at.x * line.along.y - at.y * line.along.x);  // times the length
  var along = dot(at, line.along) / square;
  if (nested) {
    along = f32(growth > 0);
  } else if (!soft && growth != 0) {
    // Where the radius changes, the disc that reaches a pixel best is not the nearest.
    along += aside * growth / (square * sqrt(square - growth * growth));
  }
  let share = saturate(along);
  let away = length(at - share * line.along);
  let radius = line.radii.x + share * growth;
  let edge = radius + 0.5;
  if (away >= edge) { return Dab(); }
  let first = unpack_bytes(line.colors.x);
  let color_share = clamp(along, -f32(line.runs_on & 1), 1 + f32(line.runs_on >> 1));
  var color =
      (first + vec4f(vec3f(color_share), share) * (unpack_bytes(line.colors.y) - first)) / 255;
  var depth = line.fronts.x + share * (line.fronts.y - line.fronts.x);
  if (soft) {
    let disc = select(line_profile(line, length(at) / line.radii.x), 0, line.starts > 0);
    return Dab(color.rgb * items[item].color_scale,
               soft_alpha(item, line_profile(line, away / radius), disc, color.a * line.weight),
               depth);
  }
  if (kAnyBalls && has(item, kBalls) && veils(item) && max(line.radii.x, line.radii.y) > 1) {
    // A tube that is lit from the eye. Its shape runs on through joints, and goes round an end only
    // where the line begins.
    let is_round = nested || (along < 0 && line.starts > 0);
    let sine = select(aside * inverseSqrt(square), away, is_round) / edge;
    let turned = 1 - sqrt(max(1 - sine * sine, 0));
    depth += turned * edge * line.pixel_size;
    color = vec4f(color.rgb * (1 - clamp(0.4 * edge - 0.6, 0, 0.8) * turned), color.a);
  }
  let hull = saturate(edge - away);
  let disc = clamp(line.radii.x + 0.5 - length(at), 0, hull);
  // Rounding must not make what is solid a little clear.
  let fade = select(color.a, 1, (line.colors.x & line.colors.y) >= 0xFF000000);
  return Dab(color.rgb, line_alpha(item, line, hull, disc, fade), depth);
}
