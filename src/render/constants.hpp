// The numbers that make the look, for both renderers. Shaders get them under the same names.
#pragma once

#include <array>
#include <cstdint>

namespace lodestream::render {

/// A pixel's dither value is x * kDitherX + y * kDitherY, modulo 2^32. These are the fractions of
/// the R2 sequence, which spreads any interval of values evenly over the picture.
inline constexpr std::uint32_t kDitherX = 0xC13FA9A9;
inline constexpr std::uint32_t kDitherY = 0x91E10DA5;

/// A look is red, green and blue in the three low bytes. The high one has the spacing of a point,
/// or this, to be left as it is by eye-dome lighting.
inline constexpr std::uint32_t kLitAlready = 0xFF000000;

/// Nothing more is painted behind a film through which less than this shows.
inline constexpr float kClosed = 0.5F / 255;

// Eye-dome lighting.

/// Two opposite neighbours, in steps.
struct EyeDomePair {
  int across;
  int down;
  float distance;
  float weight;
};
/// The close ones outline edges, and the wider rings shade hollows.
inline constexpr std::array<EyeDomePair, 6> kEyeDomePairs = {{{1, 0, 1, 0.03F},
                                                              {0, 1, 1, 0.03F},
                                                              {2, 2, 2.83F, 0.05F},
                                                              {-2, 2, 2.83F, 0.05F},
                                                              {5, 1, 5.1F, 0.05F},
                                                              {-1, 5, 5.1F, 0.05F}}};
inline constexpr float kMostDarkness = 0.21F;  ///< from one neighbour
/// Level ground seen obliquely keeps its colour.
inline constexpr float kEyeDomeGain = 1.18F;
inline constexpr int kMostEyeDomeStep = 9;
inline constexpr int kEyeDomeReach = 5 * kMostEyeDomeStep;

// Splats.

/// Square pixels added to the variance of a footprint. Its peak stays as it is.
inline constexpr float kWidening = 0.3F;
/// The same for antialiased splats, whose peak falls so as to keep their light: the filter of
/// Mip-Splatting.
inline constexpr float kAntialiasing = 0.1F;
/// The projection is made linear no farther from the middle than this many half pictures.
inline constexpr float kGuardBand = 1.3F;
inline constexpr float kMostAlpha = 0.99F;
/// Drawn opaque out to their faint rims, the splats of a capture would hide each other in black.
inline constexpr float kLeastOpaqueAlpha = 0.45F;
inline constexpr float kMostLight = 1e12F;
/// With `Optics`, a splat has faded out once it is this share of the picture across.
inline constexpr float kLargestSplat = 0.33F;
/// Of the real spherical harmonics of degrees 1 to 3, with the Condon-Shortley phase.
inline constexpr std::array<float, 15> kHarmonicFactors = {
    -0.48860251F, 0.48860251F,  -0.48860251F, 1.09254843F,  -1.09254843F,
    0.31539157F,  -1.09254843F, 0.54627422F,  -0.59004359F, 2.89061144F,
    -0.45704580F, 0.37317633F,  -0.45704580F, 1.44530572F,  -0.59004359F};

// Lines.

/// A sprite has one place in the order of depth, and is painted on all of its box. So longer
/// segments are cut into pieces of this many pixels on their longer axis, or of their width.
inline constexpr float kLongestPiece = 12;
/// What is left clear behind a line that covers a pixel. It keeps divisions finite.
inline constexpr float kLeastClear = 1.0F / 1024;
inline constexpr float kLeastSquare = 1e-12F;

// Meshes.

/// Vertices lie on a grid of this many steps to a pixel, on which coverage is worked out exactly.
inline constexpr int kSubpixels = 256;
/// A float holds the grid as far as this many pixels from the corner of the picture.
inline constexpr float kFarthestPixel = 65000;
/// A face that lies in the plane of a cut is kept, if it is rounded by no more than this share.
inline constexpr float kCutRounding = 1e-6F;
/// Directions go right, down and forward.
inline constexpr std::array<float, 3> kTowardsLight = {-0.352F, -0.553F, -0.755F};
inline constexpr float kAmbient = 0.22F;
inline constexpr float kDiffuse = 0.86F;
/// The lit side of a surface changes over an angle of about 1 over this.
inline constexpr float kSuddennessOfSmooth = 5;
inline constexpr float kSuddennessOfFlat = 1e6F;
/// With `Optics`.
inline constexpr std::array<float, 4> kToLight = {-0.352208F, -0.553470F, -0.754732F, 0};
inline constexpr std::array<float, 4> kHalfway = {-0.188009F, -0.295443F, -0.936678F, 0};

}  // namespace lodestream::render
