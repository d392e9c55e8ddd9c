// The footprint of a splat is its Gaussian under the projection made linear at its centre, widened
// a little so that it cannot fall between pixels.
// uses sprites.wgsl

struct Splat {
  item: u32,
  block: u32,
  lane: u32,
  index: u32,  // in its buffer
  at: u32,     // where its block is
}

// A covariance in square pixels.
struct Footprint {
  xx: f32,
  xy: f32,
  yy: f32,
  determinant: f32,
}

// That of `times` the covariance, plus `widening` on each axis.
fn determinant_of(f: Footprint, times: f32, widening: f32) -> f32 {
  return times * times * f.determinant + widening * (times * (f.xx + f.yy) + widening);
}

fn signed_code(s: Splat, first_column: u32, column: u32) -> f32 {
  return i16_at(s.at + first_column + column * (kBlockSplats / 2), s.lane);
}

fn unsigned_code(s: Splat, first_column: u32, column: u32) -> u32 {
  return u16_at(s.at + first_column + column * (kBlockSplats / 2), s.lane);
}

fn plane_of(s: Splat, plane: u32) -> f32 {
  return float_at(items[s.item].weights + plane * items[s.item].stride + s.index);
}

// Its columns are the standard deviations along the splat's own axes, or the factor that serves as
// those. So the length of `v * shape` is the deviation along `v`, times the length of `v`.
fn shape_of(s: Splat) -> mat3x3f {
  let q = vec4f(signed_code(s, kRotationAt, 0), signed_code(s, kRotationAt, 1),
                signed_code(s, kRotationAt, 2), signed_code(s, kRotationAt, 3));
  if (has(s.item, kFactored)) {
    let unit = bitcast<f32>(unsigned_code(s, kLogScaleAt, 2) << 16) / kStepsPerFactor;
    return unit * mat3x3f(q.xyw, vec3f(0, q.z, signed_code(s, kLogScaleAt, 0)),
                          vec3f(0, 0, signed_code(s, kLogScaleAt, 1)));
  }
  let codes = vec3u(unsigned_code(s, kLogScaleAt, 0), unsigned_code(s, kLogScaleAt, 1),
                    unsigned_code(s, kLogScaleAt, 2));
  let deviations = exp(vec3f(codes) / kStepsPerLogScale + kLeastLogScale);
  let w = q.x / kStepsPerRotation;
  let v = q.yzw / kStepsPerRotation;
  let own = 1 - 2 * dot(v, v);
  return mat3x3f(deviations.x * (2 * v.x * v + vec3f(own, 2 * w * v.z, -2 * w * v.y)),
                 deviations.y * (2 * v.y * v + vec3f(-2 * w * v.z, own, 2 * w * v.x)),
                 deviations.z * (2 * v.z * v + vec3f(2 * w * v.y, -2 * w * v.x, own)));
}

// How x and y in the picture change with the buffer's coordinates, around the place `at` in it.
fn pixels_per_unit(item: u32, at: vec2f, nearness: f32) -> mat2x3f {
  let half = 0.5 * vec2f(vec2i(frame.width, frame.height));
  let near = select(clamp(at, half - kGuardBand * half, half + kGuardBand * half), vec2f(0),
                    frame.orthographic != 0);
  let ahead = items[item].row_z.xyz;
  return nearness * mat2x3f(items[item].row_x.xyz - near.x * ahead,
                            items[item].row_y.xyz - near.y * ahead);
}

// A splat fades out as it nears the eye, or grows from a sixth to a third of the picture.
fn peak_with_optics(s: Splat, shape: mat3x3f, at: vec2f, depth: f32, determinant: f32) -> f32 {
  let half = 0.5 * vec2f(vec2i(frame.width, frame.height));
  let nearness = nearness_of(depth);
  let scale = nearness * frame.focal_length;
  let middle = pixels_per_unit(s.item, half, nearness);
  let widest = max(max(length(middle[0] * shape), length(middle[1] * shape)),
                   length((items[s.item].row_z.xyz * scale) * shape));
  let truncation = items[s.item].truncation;
  var fade = 1 - faded_in(widest * truncation, kLargestSplat * max(half.x, half.y));
  if (frame.orthographic == 0) { fade = min(fade, faded_in(depth, items[s.item].near_fade)); }
  let peak = plane_of(s, 0) * fade / (1 - exp(-0.5 * truncation * truncation));
  if (!sums(s.item)) { return peak; }
  // The square pixels that a unit of area across the ray covers.
  let ray = vec3f((at - half) * select(1 / frame.focal_length, 0, frame.orthographic != 0), 1);
  return peak * scale * scale * sqrt(dot(ray, ray) / determinant);
}

// `facing` is along the ray, and as long as the square pixels that a unit of area covers.
fn peak_of(s: Splat, bare: Footprint, determinant: f32, facing: vec3f) -> f32 {
  let item = s.item;
  let opacity = f32(unsigned_code(s, kOpacityAt, 0)) / kStepsPerOpacity;
  let antialiased = has(item, kAntialiased);
  if (items[item].peak == kOwnPeak) {
    return select(opacity, opacity * sqrt(bare.determinant / determinant), antialiased);
  }
  let first = plane_of(s, 0);
  if (items[item].peak == kPeakOfMass) { return length(facing * first) / sqrt(determinant); }
  // The light of the splats that were merged, each of them widened, spread over this footprint.
  let widening = plane_of(s, 1) * select(items[item].pixel_area * kWidening, 0, antialiased);
  let stacked = sqrt(determinant_of(bare, first, widening) / determinant) + kLeastAlpha;
  if (items[item].blend != kNormal) { return min(stacked, opacity); }
  // Splats that overlap hide less than the sum of their alphas.
  let overlap = max(stacked - opacity, 0);
  return stacked * (0.65 + 0.35 / ((0.6 * overlap + 0.7) * overlap + 1));
}

// The real spherical harmonic of this index, from 0 for the first of degree 1, times its colour.
fn harmonic(s: Splat, index: u32, polynomial: f32) -> vec3f {
  const kWords = kBlockSplats / 4 + 1;
  let at = items[s.item].harmonics + (s.block * items[s.item].harmonic_count + 3 * index) * kWords;
  let codes = vec3f(i8_at(at, s.lane), i8_at(at + kWords, s.lane), i8_at(at + 2 * kWords, s.lane));
  return kHarmonicFactors[index] * polynomial * codes * floats_at(at + kWords - 1, kWords);
}

fn color_of(s: Splat, place: vec3f) -> vec3f {
  let item = s.item;
  let codes =
      vec3f(signed_code(s, kColorAt, 0), signed_code(s, kColorAt, 1), signed_code(s, kColorAt, 2));
  var color = codes * select(1 / kStepsPerColor, items[item].color_scale / kStepsPerFactor,
                             has(item, kFactored));
  let count = items[item].harmonic_count;
  if (kAnyHarmonics && count > 0 && items[item].eye.w != 0) {
    let ray = select(place, vec3f(0), frame.orthographic != 0) - items[item].eye.xyz;
    let d = ray * inverseSqrt(max(dot(ray, ray), 1e-36));
    let q = d * d;
    color += harmonic(s, 0, d.y) + harmonic(s, 1, d.z) + harmonic(s, 2, d.x);
    if (count > 3 * 3) {
      color += harmonic(s, 3, d.x * d.y) + harmonic(s, 4, d.y * d.z) + harmonic(s, 5, 3 * q.z - 1) +
               harmonic(s, 6, d.x * d.z) + harmonic(s, 7, q.x - q.y);
    }
    if (count > 3 * 8) {
      let cone = 5 * q.z - 1;
      color += harmonic(s, 8, d.y * (3 * q.x - q.y)) + harmonic(s, 9, d.x * d.y * d.z) +
               harmonic(s, 10, d.y * cone) + harmonic(s, 11, d.z * (cone - 2)) +
               harmonic(s, 12, d.x * cone) + harmonic(s, 13, d.z * (q.x - q.y)) +
               harmonic(s, 14, d.x * (q.x - 3 * q.y));
    }
  }
  return tinted3(item, max(color, vec3f(0)), 1.0 / 255);
}

fn survives_cuts(s: Splat) -> bool {
  for (var axis = 0u; axis < items[s.item].cuts; axis++) {
    let cut = cut_of(s.item, axis);
    let own = float_at(items[s.item].hidden + axis * items[s.item].stride + s.index);
    if (!(own >= cut.x && own <= cut.y)) { return false; }
  }
  return true;
}

// Summed light may be exposed to any degree, so its cut is relative.
fn least_alpha_of(item: u32) -> f32 {
  if (has(item, kFactored)) { return 1e-12; }
  if (sums(item)) { return 1e-30; }
  return select(kLeastAlpha, kLeastOpaqueAlpha, items[item].blend == kOpaque);
}

// At (dx, dy) from the centre of the sprite, alpha is 2 to the power of
// peak - ((dx - slope * dy) * per_x)^2 - (dy * per_y)^2.
// A task is a run of blocks, and ends with their number.
@compute @workgroup_size(kSplatThreads)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  let task = tasks[job.first_task + group.x];
  if (thread >= task.w * kBlockSplats) { return; }
  let item = task.x;
  let block = block_in(task) + thread / kBlockSplats;
  let lane = thread % kBlockSplats;
  let slot = task.z + thread;
  let s = Splat(item, block, lane, block * kBlockSplats + lane,
                items[item].start + block * kSplatBlockWords);
  let place = floats_at(s.at + lane, kBlockSplats);
  let seen = seen_from_eye(item, place);
  let nearness = nearness_of(seen.z);
  let at = seen.xy * nearness;

  let shape = shape_of(s);
  let linear = pixels_per_unit(item, at, nearness);
  let u = linear[0] * shape;
  let v = linear[1] * shape;
  let normal = cross(u, v);
  let bare = Footprint(dot(u, u), dot(u, v), dot(v, v), dot(normal, normal));
  let widening = items[item].pixel_area * select(kWidening, kAntialiasing, has(item, kAntialiased));
  let determinant = determinant_of(bare, 1, widening);
  let variances = vec2f(bare.xx, bare.yy) + widening;
  var peak: f32;
  if (has(item, kFactored)) {
    peak = peak_with_optics(s, shape, at, seen.z, determinant);
  } else {
    peak = peak_of(s, bare, determinant, cross(linear[0], linear[1]));
  }
  let least = least_alpha_of(item);
  if (!(s.index < items[item].count && seen.z >= frame.near_plane && is_finite(determinant) &&
        peak >= least && survives_cuts(s))) {
    leave_empty(slot);
    return;
  }
  let power = log2(min(peak, kMostLight));
  var fall = 0.5 * kLog2OfE * items[item].truncation * items[item].truncation;
  if (!has(item, kFactored)) { fall = min(fall, power - log2(least)); }
  let reach = sqrt(max(fall, 0) * (2 / kLog2OfE) * variances);
  if (!enter(task, slot, centres_within(at - reach, at + reach, band()), seen.z)) { return; }
  let per = sqrt(0.5 * kLog2OfE * vec2f(variances.y / determinant, 1 / variances.y));
  put(slot, 0, vec4f(at, bare.xy / variances.y, per.x));
  put(slot, 1, vec4f(per.y, power, power - fall, seen.z));
  put_third(slot, bitcast<vec3u>(color_of(s, place)), item, kSplats);
}
