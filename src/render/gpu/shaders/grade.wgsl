// Tone curves.
// uses common.wgsl

fn quadratic(x: vec3f, coefficients: vec3f) -> vec3f {
  return (coefficients.x * x + coefficients.y) * x + coefficients.z;
}

// Stephen Hill's fit.
fn aces(light: vec3f) -> vec3f {
  let c = (light / 0.6) * kToAces;
  return (quadratic(c, kAcesNumerator) / quadratic(c, kAcesDenominator)) * kFromAces;
}

// Troy Sobotka's, by way of Rec. 2020 and a polynomial.
fn agx(light: vec3f) -> vec3f {
  let stops = log2(max((light * kToRec2020) * kAgxInset, vec3f(1e-10)));
  let x = saturate((stops - kAgxDarkest) / (kAgxBrightest - kAgxDarkest));
  var c = vec3f(0);
  for (var i = 0; i < 7; i++) { c = c * x + kAgxCurve[i]; }
  return raised3(c * kAgxOutset, 2.2) * kFromRec2020;
}

// Khronos PBR Neutral.
fn neutral(light: vec3f) -> vec3f {
  let c = light - quadratic(vec3f(min(min(light.r, light.g), min(light.b, 0.08))), kNeutralToe);
  let peak = max(max(c.r, c.g), max(c.b, kNeutralKnee));
  let lowered = 1 - (1 - kNeutralKnee) * (1 - kNeutralKnee) / (peak + 1 - 2 * kNeutralKnee);
  return lowered * ((c / peak - 1) / ((peak - lowered) * 0.15 + 1) + 1);
}

// Hejl and Burgess-Dawson's.
fn cineon(light: vec3f) -> vec3f {
  let x = max(light - 0.004, vec3f(0));
  return raised3(quadratic(x, kCineonNumerator) / quadratic(x, kCineonDenominator), 2.2);
}

// From linear light to sRGB, from 0 to 1.
fn graded(light: vec3f) -> vec3f {
  var c = clamp(light * frame.gain + frame.offset, vec3f(0), vec3f(1e12));
  if (frame.gamma != 1) { c = min(raised3(c, 1 / frame.gamma), vec3f(1e12)); }
  if (frame.curve == kAces) { c = aces(c); }
  if (frame.curve == kAgx) { c = agx(c); }
  if (frame.curve == kNeutral) { c = neutral(c); }
  if (frame.curve == kReinhard) { c = c / (c + 1); }
  if (frame.curve == kCineon) { c = cineon(c); }
  c = saturate(c);
  return select(1.055 * raised3(c, 1 / 2.4) - 0.055, 12.92 * c, c < vec3f(0.0031308));
}
