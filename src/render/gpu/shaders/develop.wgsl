// Shades what is opaque, lays the film over it and all light over both, and packs the bytes.
// uses grade.wgsl

@group(0) @binding(6) var<storage, read_write> opaque: array<u32>;
// The rows of the band go here.
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;
@group(0) @binding(9) var<storage, read_write> canvas: array<vec4f>;

// How far a pixel's neighbour stands in front of it, and 1 if there is one.
fn rise_to(pixel: vec2i, depth: f32) -> vec2f {
  if (any(pixel < opaque_band().low) || any(pixel > opaque_band().high)) { return vec2f(0); }
  let held = opaque[opaque_index(pixel)];
  return select(vec2f(depth - bitcast<f32>(~held), 1), vec2f(0), held == 0);
}

// Eye-dome lighting darkens a pixel by how steeply its neighbours stand in front of it. They are
// sought beyond the pixel's own point, whose disc is flat.
fn eye_dome_light(pixel: vec2i, depth: f32, look: u32) -> f32 {
  let size = frame.eye_dome_size;
  let nearness = nearness_of(depth);
  let radius = 0.5 * clamp(spacing_of(look) * size.x * nearness, size.y, size.z);
  let apart = clamp(i32(radius), frame.eye_dome_step, i32(kMostEyeDomeStep));
  let slope_per_rise = nearness * frame.focal_length / f32(apart);
  var shade = 1.0;
  for (var i = 0; i < 6; i++) {
    let pair = kEyeDomePairs[i];
    let ahead = rise_to(pixel + apart * vec2i(pair.xy), depth);
    let behind = rise_to(pixel - apart * vec2i(pair.xy), depth);
    // Where there is no neighbour, as at the picture's edge, the surface is taken to go on.
    let rises =
        vec2f(select(-behind.x, ahead.x, ahead.y != 0), select(-ahead.x, behind.x, behind.y != 0));
    shade += dot(clamp(rises * (slope_per_rise * pair.w / pair.z), vec2f(0), vec2f(kMostDarkness)),
                 vec2f(1));
  }
  return kEyeDomeGain / shade;
}

// Where nothing is opaque it is the background, with an alpha of 0.
fn base_at(pixel: vec2i) -> u32 {
  let index = opaque_index(pixel);
  if (frame.looks == 0) { return frame.background; }
  if (opaque[index] == 0) { return frame.background; }
  var look = ~opaque[frame.looks + index];
  if (frame.eye_dome_step != 0 && look < kLitAlready) {
    look =
        pack_bytes(unpack_bytes(look) * eye_dome_light(pixel, bitcast<f32>(~opaque[index]), look));
  }
  return look | 0xFF000000;
}

fn plane_at(plane: u32, index: u32) -> vec4f {
  if (plane == kNoPlane) { return vec4f(0); }
  return canvas[plane + index];
}

fn brightest(color: vec3f) -> f32 {
  return max(color.r, max(color.g, color.b));
}

// Close to 1 - e^-light: faint light adds up exactly, and bright light never clips.
fn tone_map(light: vec3f) -> vec3f {
  let left = 4 / (light + 4);
  return 1 - (left * left) * (left * left);
}

// Colours are multiplied by their alpha until the end.
fn finish(index: u32, base: u32) -> u32 {
  let film = plane_at(frame.film, index);
  let summed = plane_at(frame.sums, index).rgb;
  let peaks = plane_at(frame.peaks, index).rgb;
  var color = unpack_bytes(base).rgb / 255;
  var clear = f32(base < 0xFF000000);
  if (kGraded) {
    color = select(light_of_shade(color), frame.backdrop.rgb, clear != 0);
    color = graded(max(summed + film.rgb + (1 - film.a) * color, peaks));
    clear = min(clear * (1 - film.a), 1 - brightest(color));
    if (frame.backdrop.a == 0) { color += clear * unpack_bytes(frame.background).rgb / 255; }
  } else {
    // Light hides as much of what is behind as its brightest channel says.
    let light = max(tone_map(summed), min(peaks, vec3f(1)));
    color = light + (1 - brightest(light)) * (film.rgb + (1 - film.a) * color);
    clear *= (1 - film.a) * (1 - brightest(light));
  }
  if (frame.alpha == 0) { return pack_bytes(255 * vec4f(color, 0)); }
  let alpha = min(max(1 - clear, brightest(color)), 1);  // a gas may give more light than it hides
  return pack_bytes(255 * vec4f(color / max(alpha, 1e-6), alpha));
}

fn word_at(index: u32) -> u32 {
  let width = u32(frame.width);
  if (index >= width * u32(frame.bottom - frame.top)) { return 0; }
  let base = base_at(band().low + vec2i(vec2u(index % width, index / width)));
  if (kGraded || (frame.film & frame.sums & frame.peaks) != kNoPlane) {
    return finish(index, base);
  }
  return base;
}

var<workgroup> colors: array<u32, kDevelopThreads>;

@compute @workgroup_size(kDevelopThreads)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  let index = group.x * kDevelopThreads + lane;
  let word = word_at(index);
  if (frame.alpha != 0) {
    lists[index] = word;
    return;
  }
  // Four pixels make three words.
  colors[lane] = word & 0xFFFFFF;
  workgroupBarrier();
  let part = lane & 3;
  if (part < 3) {
    lists[index / 4 * 3 + part] =
        (colors[lane] >> (8 * part)) | (colors[lane + 1] << (24 - 8 * part));
  }
}
