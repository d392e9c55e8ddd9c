#include "render/gpu/shader_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/embedded.hpp"
#include "render/constants.hpp"
#include "render/gpu/layout.hpp"
#include "render/tone_curves.hpp"
#include "scene/grade.hpp"
#include "scene/line_buffer.hpp"
#include "scene/mesh_buffer.hpp"
#include "scene/point_buffer.hpp"
#include "scene/splat_buffer.hpp"

namespace lodestream::render::gpu {

std::span<const EmbeddedFile> shader_files();

namespace {

// WGSL text that declares constants.
struct Declarations {
  std::string text;

  void add_text(std::string_view name, std::string_view value) {
    text += fmt::format("const {} = {};\n", name, value);
  }
  void add_floats(std::string_view name, std::span<const float> values) {
    const std::size_t count = values.size();
    const std::string type = count <= 4   ? fmt::format("vec{}f", count)
                             : count == 9 ? "mat3x3f"  // rows become columns, for `vector * matrix`
                                          : fmt::format("array<f32, {}>", count);
    add_text(name, fmt::format("{}({:.9e})", type, fmt::join(values, ", ")));
  }

  template <class T>
  void add(std::string_view name, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      add_text(name, value ? "true" : "false");
    } else if constexpr (std::is_floating_point_v<T>) {
      add_text(name, fmt::format("f32({:.9e})", value));
    } else if constexpr (std::is_scalar_v<T>) {
      add_text(name, fmt::format("{}u", static_cast<u32>(value)));
    } else {
      add_floats(name, value);
    }
  }
};

#define LODESTREAM_ADD(name) to.add(#name, name)

void add_look(Declarations& to) {
  LODESTREAM_ADD(kDitherX);
  LODESTREAM_ADD(kDitherY);
  LODESTREAM_ADD(kLitAlready);
  LODESTREAM_ADD(kClosed);
  LODESTREAM_ADD(kMostDarkness);
  LODESTREAM_ADD(kEyeDomeGain);
  LODESTREAM_ADD(kMostEyeDomeStep);
  LODESTREAM_ADD(kWidening);
  LODESTREAM_ADD(kAntialiasing);
  LODESTREAM_ADD(kGuardBand);
  LODESTREAM_ADD(kMostAlpha);
  LODESTREAM_ADD(kLeastAlpha);
  LODESTREAM_ADD(kLeastOpaqueAlpha);
  LODESTREAM_ADD(kMostLight);
  LODESTREAM_ADD(kLargestSplat);
  LODESTREAM_ADD(kHarmonicFactors);
  LODESTREAM_ADD(kLongestPiece);
  LODESTREAM_ADD(kLeastClear);
  LODESTREAM_ADD(kLeastSquare);
  LODESTREAM_ADD(kSubpixels);
  LODESTREAM_ADD(kFarthestPixel);
  LODESTREAM_ADD(kCutRounding);
  LODESTREAM_ADD(kTowardsLight);
  LODESTREAM_ADD(kAmbient);
  LODESTREAM_ADD(kDiffuse);
  LODESTREAM_ADD(kSuddennessOfSmooth);
  LODESTREAM_ADD(kSuddennessOfFlat);
  LODESTREAM_ADD(kToLight);
  LODESTREAM_ADD(kHalfway);
  std::string pairs;
  for (const auto& [across, down, distance, weight] : kEyeDomePairs)
    pairs += fmt::format("vec4f({}, {}, {}, {}), ", across, down, distance, weight);
  to.add_text("kEyeDomePairs", fmt::format("array({})", pairs));
  for (std::size_t i = 0; i < kBlendNames.size(); ++i) {
    const std::string_view name = kBlendNames[i];
    to.add(fmt::format("k{:c}{}", name[0] - 'a' + 'A', name.substr(1)), i);
  }
}

void add_tone_curves(Declarations& to) {
  LODESTREAM_ADD(kToAces);
  LODESTREAM_ADD(kFromAces);
  LODESTREAM_ADD(kToRec2020);
  LODESTREAM_ADD(kFromRec2020);
  LODESTREAM_ADD(kAgxInset);
  LODESTREAM_ADD(kAgxOutset);
  LODESTREAM_ADD(kAcesNumerator);
  LODESTREAM_ADD(kAcesDenominator);
  LODESTREAM_ADD(kAgxCurve);
  LODESTREAM_ADD(kNeutralToe);
  LODESTREAM_ADD(kCineonNumerator);
  LODESTREAM_ADD(kCineonDenominator);
  LODESTREAM_ADD(kAgxDarkest);
  LODESTREAM_ADD(kAgxBrightest);
  LODESTREAM_ADD(kNeutralKnee);
  to.add("kReinhard", ToneCurve::reinhard);
  to.add("kCineon", ToneCurve::cineon);
  to.add("kAces", ToneCurve::aces);
  to.add("kAgx", ToneCurve::agx);
  to.add("kNeutral", ToneCurve::neutral);
}

void add_buffers(Declarations& to) {
  LODESTREAM_ADD(kBlockPoints);
  LODESTREAM_ADD(kBlockSplats);
  LODESTREAM_ADD(kBlockSegments);
  LODESTREAM_ADD(kMeshBlockSize);
  LODESTREAM_ADD(kSpacingBias);
  LODESTREAM_ADD(kSharpest);
  LODESTREAM_ADD(kStepsPerFactor);
  to.add("kPoints", ElementKind::points);
  to.add("kSplats", ElementKind::splats);
  to.add("kLines", ElementKind::lines);
  to.add("kMesh", ElementKind::mesh);
  to.add("kLeastLogScale", SplatRecord::kLeastLogScale);
  to.add("kStepsPerLogScale", SplatRecord::kStepsPerLogScale);
  to.add("kStepsPerRotation", SplatRecord::kStepsPerRotation);
  to.add("kStepsPerOpacity", SplatRecord::kStepsPerOpacity);
  to.add("kStepsPerColor", SplatRecord::kStepsPerColor);
  to.add("kSplatBlockWords", sizeof(SplatBlock) / 4);
  to.add("kLogScaleAt", offsetof(SplatBlock, log_scale) / 4);
  to.add("kRotationAt", offsetof(SplatBlock, rotation) / 4);
  to.add("kOpacityAt", offsetof(SplatBlock, opacity) / 4);
  to.add("kColorAt", offsetof(SplatBlock, color) / 4);
  to.add("kOwnPeak", SplatPeak::own);
  to.add("kPeakOfMass", SplatPeak::mass);
  to.add("kRepeat", Wrap::repeat);
  to.add("kMirror", Wrap::mirror);
  // The shaders take these layouts for granted.
  static_assert(sizeof(PointBlock<std::uint16_t>) == 10 * kBlockPoints &&
                sizeof(PointBlock<float>) == 16 * kBlockPoints);
  static_assert(sizeof(LineBlock) == 32 * kBlockSegments &&
                sizeof(HarmonicBlock) == kBlockSplats + 4);
  static_assert(sizeof(MeshBlock) == 16 && offsetof(MeshBlock, texture) == 12);
  static_assert(kTextureWords == 4 + kMostTextureLevels);
}

void add_layout(Declarations& to) {
#define LODESTREAM_CONSTANT(name, value) to.add(#name, name);
  LODESTREAM_CONSTANTS(LODESTREAM_CONSTANT)
#define LODESTREAM_FIELD(type, name) #name ": " #type ", "
#define LODESTREAM_STRUCT(name, FIELDS) "struct " #name " { " FIELDS(LODESTREAM_FIELD) "}\n"
  to.text += LODESTREAM_STRUCTS(LODESTREAM_STRUCT);
#undef LODESTREAM_STRUCT
#undef LODESTREAM_FIELD
#undef LODESTREAM_CONSTANT
}

#undef LODESTREAM_ADD

void add_variant(Declarations& to, const Variant& variant) {
  to.add("kAnyOptics", variant.any_optics);
  to.add("kAnyBalls", variant.any_balls);
  to.add("kAnyTextures", variant.any_textures);
  to.add("kAnyHarmonics", variant.any_harmonics);
  to.add("kPlain", variant.plain);
  to.add("kGraded", variant.graded);
  to.add("kKinds", variant.kinds);
  to.add("kSpriteSize", variant.sprite_size);
}

void add_file(std::string_view name, std::set<std::string_view>& added, std::string& source) {
  constexpr std::string_view kUses = "\n// uses ";
  if (!added.insert(name).second) return;
  const std::string_view text = contents_of(shader_files(), name).value();
  for (auto at = text.find(kUses); at != std::string_view::npos; at = text.find(kUses, at)) {
    at += kUses.size();
    add_file(text.substr(at, text.find('\n', at) - at), added, source);
  }
  source += text;
}

}  // namespace

std::string source_of(const Kernel& kernel) {
  Declarations declarations;
  add_look(declarations);
  add_tone_curves(declarations);
  add_buffers(declarations);
  add_layout(declarations);
  add_variant(declarations, kernel.variant);
  std::set<std::string_view> added;
  add_file(kernel.file, added, declarations.text);
  return std::move(declarations.text);
}

}  // namespace lodestream::render::gpu
