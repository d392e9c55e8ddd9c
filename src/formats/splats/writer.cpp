// Writes the properties in the order of the original 3D Gaussian Splatting, unused normals
// included, as some programs take no other.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "formats/exporting.hpp"
#include "formats/ply/comments.hpp"
#include "formats/splats/pack.hpp"
#include "formats/splats/readers.hpp"
#include "formats/splats/splats.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::splats {
namespace {

/// Many programs fail on infinite logits, and these read back as opacities of 0 and 1.
constexpr double kLargestLogit = 20;

class PlyEncoder {
 public:
  explicit PlyEncoder(const Schema& schema)
      : schema_(schema),
        degree_(splat_degree(schema)),
        signs_(schema.up == Axis::y ? kHalfTurnAboutX : glm::ivec3(1)),
        far_reaching_(schema.origin != glm::dvec3(0)),
        step_(schema.dimensions.empty() ? nullptr : schema.find(schema.dimensions.front())) {}

  [[nodiscard]] std::string header(std::uint64_t count) const {
    std::string remarks;
    std::string properties;
    UniqueNames names;
    const auto declare = [&](std::string_view type, std::string_view wanted) {
      std::string name = names.claim(wanted);
      properties += fmt::format("property {} {}\n", type, name);
      return name;
    };
    const auto declare_floats = [&](std::string_view prefix, std::size_t number) {
      for (std::size_t index = 0; index < number; ++index) {
        declare("float", fmt::format("{}_{}", prefix, index));
      }
    };
    for (const char* name : {"x", "y", "z"}) declare(far_reaching_ ? "double" : "float", name);
    for (const char* name : {"nx", "ny", "nz"}) declare("float", name);
    declare_floats("f_dc", 3);
    declare_floats("f_rest", harmonics_of_degree(degree_));
    declare("float", "opacity");
    declare_floats("scale", 3);
    declare_floats("rot", 4);
    if (step_ != nullptr) {
      const std::string word = ply::as_word(step_->name);
      remarks += fmt::format("comment {}{}\n", ply::kDimensionComment, declare("uint", word));
    }
    if (schema_.antialiased) remarks += fmt::format("comment {}\n", comments::kAntialiased);
    if (schema_.up != Axis::y && schema_.up != Axis::minus_y) {
      remarks +=
          fmt::format("comment {}{}\n", ply::kUpComment, kAxisNames[static_cast<int>(schema_.up)]);
    }
    return fmt::format("ply\nformat binary_little_endian 1.0\n{}element vertex {}\n{}end_header\n",
                       remarks, count, properties);
  }

  void encode(std::span<const std::byte> stored, std::string& into) const {
    Bytes records(stored.begin(), stored.end());
    reverse_axes(signs_, records, schema_.record_size, degree_);
    const std::size_t row_size = (4 * (17 + harmonics_of_degree(degree_))) +
                                 (far_reaching_ ? 12 : 0) + (step_ != nullptr ? 4 : 0);
    for (std::size_t at = 0; at < records.size(); at += schema_.record_size) {
      encode_one(&records[at], grow(into, row_size));
    }
  }

 private:
  void encode_one(const std::byte* record, std::byte* row) const {
    const auto add = [&]<class T>(T value) {
      store(std::exchange(row, row + sizeof value), value);
    };
    const auto add_float = [&](double value) { add(static_cast<float>(value)); };
    const auto splat = load<SplatRecord>(record);
    for (int axis = 0; axis < 3; ++axis) {
      const double position = splat.position[axis] + (schema_.origin[axis] * signs_[axis]);
      far_reaching_ ? add(position) : add_float(position);
    }
    for (int axis = 0; axis < 3; ++axis) add_float(0);
    for (int channel = 0; channel < 3; ++channel) {
      add_float(((splat.color[channel] / SplatRecord::kStepsPerColor) - 0.5) / kMeanHarmonic);
    }
    for (std::size_t channel = 0; channel < 3; ++channel) {
      for (std::size_t index = channel; index < harmonics_of_degree(degree_); index += 3) {
        add_float(load<std::int16_t>(record + sizeof splat + (2 * index)) /
                  SplatRecord::kStepsPerColor);
      }
    }
    const double opacity = splat.opacity / SplatRecord::kStepsPerOpacity;
    add_float(opacity <= 0   ? -kLargestLogit
              : opacity >= 1 ? kLargestLogit
                             : std::log(opacity / (1 - opacity)));
    for (int axis = 0; axis < 3; ++axis) {
      add_float((splat.log_scale[axis] / SplatRecord::kStepsPerLogScale) +
                SplatRecord::kLeastLogScale);
    }
    for (int part = 0; part < 4; ++part) {
      add_float(splat.rotation[part] / SplatRecord::kStepsPerRotation);
    }
    if (step_ != nullptr) add(load<std::uint32_t>(record + step_->offset));
  }

  const Schema& schema_;
  int degree_;
  glm::ivec3 signs_;
  bool far_reaching_;
  const Field* step_;
};

bool is_writable(const Schema& schema) {
  if (splat_degree(schema) < 0 || schema.dimensions.size() > 1) return false;
  return schema.dimensions.empty() ||
         schema.find(schema.dimensions.front())->type == ScalarType::u32;
}

}  // namespace

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  if (!is_writable(source.schema())) {
    fail("{}: the scene's splats have fields that PLY files lack; build it again",
         output.path().string());
  }
  const PlyEncoder encoder(source.schema());
  const std::string header = encoder.header(source.count());
  output.write_text(header);
  const std::uint64_t written =
      write_records(source, output, header.size(), workers, monitor,
                    [&](std::span<const std::byte> records, std::string& into) {
                      encoder.encode(records, into);
                    });
  if (written != source.count()) {
    fail("{}: the scene has {} splats, not the {} that it counts; build it again",
         output.path().string(), written, source.count());
  }
}

}  // namespace lodestream::formats::splats
