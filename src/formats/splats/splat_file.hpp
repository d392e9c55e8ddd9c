#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>

#include "scene/splat_record.hpp"

namespace lodestream::formats::splats {

/// The harmonic of degree 0. A file's `f_dc` stands for the colour `0.5 + kMeanHarmonic * f_dc`.
inline constexpr float kMeanHarmonic = 0.28209479177387814F;

[[nodiscard]] inline float color_of_coefficient(float coefficient) {
  return 0.5F + (kMeanHarmonic * coefficient);
}

/// Some splats as a file gives them, a row for each parameter. Any value may be NaN.
struct alignas(64) Splats {
  static constexpr std::size_t kCapacity = 256;
  template <class T>
  using Row = std::array<T, kCapacity>;

  std::array<Row<double>, 3> position{};
  std::array<Row<float>, 3> log_scale{};
  std::array<Row<float>, 4> rotation{};  ///< w, x, y and z, of any length
  Row<float> opacity{};                  ///< from 0 to 1, or its logit
  std::array<Row<float>, 3> color{};     ///< 1 is white
  /// In the order of a record. Those above the file's degree stay 0.
  std::array<Row<float>, harmonics_of_degree(kMaxSplatDegree)> harmonics{};
  Row<double> step{};  ///< of the file's own dimension
  std::size_t count = 0;
};

/// One file of any splat format. It is open only while it is being read.
class SplatFile {
 public:
  using Consumer = std::function<void(const Splats&)>;

  struct Description {
    std::filesystem::path path;
    std::uint64_t count = 0;
    std::size_t parts = 0;
    int degree = 0;
    Axis up = Axis::minus_y;
    glm::ivec3 signs{1};  ///< -1 for an axis that has to be reversed
    bool antialiased = false;
    bool logits = false;        ///< opacities are logits
    bool far_reaching = false;  ///< positions have more digits than a float
    std::string dimension{};    ///< the name of `Splats::step`; empty if there is none
  };

  SplatFile(const SplatFile&) = delete;
  SplatFile& operator=(const SplatFile&) = delete;
  virtual ~SplatFile() = default;

  [[nodiscard]] const Description& about() const { return about_; }

  /// Hands over the splats of `part` in order. Calls may run together.
  virtual void read(std::size_t part, const Consumer& consume) const = 0;
  /// Hands over about `wanted` splats from all over the file, always the same ones.
  virtual void sample(std::size_t wanted, const Consumer& consume) const = 0;

 protected:
  explicit SplatFile(Description about) : about_(std::move(about)) {}

 private:
  Description about_;
};

}  // namespace lodestream::formats::splats
