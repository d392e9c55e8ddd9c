// The published constants of the tone curves.
#pragma once

#include <array>

namespace lodestream::render {

// Matrices, by rows that make red, green and blue.
inline constexpr std::array<float, 9> kToAces = {0.59719F, 0.35458F, 0.04823F, 0.076F,  0.90834F,
                                                 0.01566F, 0.0284F,  0.13383F, 0.83777F};
inline constexpr std::array<float, 9> kFromAces = {
    1.60475F, -0.53108F, -0.07367F, -0.10208F, 1.10813F, -0.00605F, -0.00327F, -0.07276F, 1.07602F};
inline constexpr std::array<float, 9> kToRec2020 = {0.6274F, 0.3293F, 0.0433F, 0.0691F, 0.9195F,
                                                    0.0113F, 0.0164F, 0.088F,  0.8956F};
inline constexpr std::array<float, 9> kAgxInset = {0.856627F, 0.095121F, 0.048252F,
                                                   0.137319F, 0.761242F, 0.101439F,
                                                   0.111898F, 0.076799F, 0.811302F};
inline constexpr std::array<float, 9> kAgxOutset = {1.127101F, -0.110607F, -0.016494F,
                                                    -0.14133F, 1.157824F,  -0.016494F,
                                                    -0.14133F, -0.110607F, 1.251936F};
inline constexpr std::array<float, 9> kFromRec2020 = {
    1.6605F, -0.5876F, -0.0728F, -0.1246F, 1.1329F, -0.0083F, -0.0182F, -0.1006F, 1.1187F};

// Polynomials, from the highest power down.
inline constexpr std::array<float, 3> kAcesNumerator = {1, 0.0245786F, -0.000090537F};
inline constexpr std::array<float, 3> kAcesDenominator = {0.983729F, 0.432951F, 0.238081F};
inline constexpr std::array<float, 7> kAgxCurve = {15.5F,   -40.14F, 31.96F,   -6.868F,
                                                   0.4298F, 0.1191F, -0.00232F};
inline constexpr std::array<float, 3> kNeutralToe = {-6.25F, 1, 0};
inline constexpr std::array<float, 3> kCineonNumerator = {6.2F, 0.5F, 0};
inline constexpr std::array<float, 3> kCineonDenominator = {6.2F, 1.7F, 0.06F};

inline constexpr float kAgxDarkest = -12.47393F;  ///< stops
inline constexpr float kAgxBrightest = 4.026069F;
inline constexpr float kNeutralKnee = 0.76F;

}  // namespace lodestream::render
