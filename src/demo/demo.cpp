#include "lodestream/demo.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <glm/common.hpp>
#include <numbers>

#include "base/fail.hpp"
#include "demo/island.hpp"
#include "engine/building/build.hpp"
#include "formats/las/fields.hpp"
#include "formats/las/las.hpp"
#include "scene/camera.hpp"

namespace lodestream {
namespace {

using demo::Island;
namespace las = formats::las;

constexpr double kScale = 0.01;
constexpr glm::dvec3 kOrigin{412'000, 6'720'000, 0};
constexpr std::size_t kPartPoints = 50'000;

#pragma pack(push, 1)
// Point format 2 of LAS.
struct Record {
  std::int32_t position[3];
  std::uint16_t intensity;
  std::uint8_t returns = 1 | 1 << 3;  // the first of one
  std::uint8_t classification;
  std::uint32_t unused = 0;
  std::uint16_t color[3];
};
#pragma pack(pop)

las::Header survey_header() {
  las::Header header;
  header.block.point_format = 2;
  header.block.record_size = sizeof(Record);
  for (int axis = 0; axis < 3; ++axis) {
    header.block.scale[axis] = kScale;
    header.block.offset[axis] = kOrigin[axis];
  }
  return header;
}

// The aircraft circles outward from the centre. Any point can be worked out from its index.
class Survey final : public RecordSource {
 public:
  explicit Survey(const DemoSurvey& survey)
      : survey_(survey),
        island_(survey.seed),
        schema_(las::schema_of(survey_header())),
        spacing_(Island::kRadius *
                 std::sqrt(std::numbers::pi / static_cast<double>(survey.points))) {}

  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] std::uint64_t count() const override { return survey_.points; }
  [[nodiscard]] std::size_t part_count() const override { return (count() - 1) / kPartPoints + 1; }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override { return {16}; }
  [[nodiscard]] FormatHeader header() const override {
    return {std::string(las::kFormatName), las::serialize(survey_header(), 0).head};
  }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const std::uint64_t end = std::min<std::uint64_t>(count(), (part + 1) * kPartPoints);
    for (std::uint64_t next = part * kPartPoints; next < end;) {
      const std::size_t number = std::min(scratch.size() / sizeof(Record), end - next);
      for (std::size_t i = 0; i < number; ++i) write(next++, &scratch[i * sizeof(Record)]);
      consume(scratch.first(number * sizeof(Record)));
    }
  }

  [[nodiscard]] std::vector<std::byte> sample(std::size_t wanted) const override {
    const std::size_t number = std::min<std::uint64_t>(wanted, count());
    std::vector<std::byte> records(number * sizeof(Record));
    for (std::size_t i = 0; i < number; ++i)
      write(i * count() / number, &records[i * sizeof(Record)]);
    return records;
  }

 private:
  void write(std::uint64_t index, std::byte* to) const {
    const auto chance = [&](int what) {
      return demo::noise_at(~survey_.seed, static_cast<std::int64_t>(index), what);
    };
    const double turns = std::sqrt(static_cast<double>(index) / std::numbers::pi);
    const double angle = 2 * std::numbers::pi * turns;
    const glm::dvec2 at = turns * glm::dvec2(std::cos(angle), std::sin(angle)) +
                          0.6 * glm::dvec2(chance(0), chance(1));
    const demo::Echo echo = island_.echo(spacing_ * at, chance(2));

    const glm::dvec3 color = glm::clamp(echo.color, 0.0, 1.0);
    Record record{};
    for (int axis = 0; axis < 3; ++axis) {
      record.position[axis] = static_cast<std::int32_t>(std::lround(echo.position[axis] / kScale));
      record.color[axis] = static_cast<std::uint16_t>(257 * std::lround(255 * color[axis]));
    }
    record.intensity = static_cast<std::uint16_t>(500 * (color.r + color.g));
    record.classification = echo.kind;
    std::memcpy(to, &record, sizeof record);
  }

  DemoSurvey survey_;
  Island island_;
  Schema schema_;
  double spacing_;
};

}  // namespace

void write_demo(const DemoSurvey& survey, const std::filesystem::path& output,
                const BuildOptions& options, Monitor& monitor) {
  if (survey.points == 0) fail<UsageError>("--points must be 1 or more");
  if (output.extension() == ".las" || output.extension() == ".laz") {
    engine::write_file(Survey(survey), output, options.overwrite, options.threads, monitor);
  } else {
    const auto open = [&](const auto& /*scratch*/, const auto& use) { use(Survey(survey)); };
    engine::build_store(open, "island", output, options, monitor);
  }
}

std::vector<Keyframe> demo_flight() {
  const auto key = [](double time, const glm::dvec3& position, const glm::dvec3& target) {
    return Keyframe{.time = time,
                    .pose = {.position = to_vector(kOrigin + position),
                             .target = to_vector(kOrigin + target),
                             .fov = 35}};
  };
  return {key(0, {-1350, -1350, 1050}, {-90, -90, 0}), key(4, {-150, -1500, 560}, {30, -130, 50}),
          key(8, {640, -1020, 230}, {220, -380, 45})};
}

}  // namespace lodestream
