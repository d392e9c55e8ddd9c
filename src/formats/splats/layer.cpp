#include "formats/splats/layer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "formats/dimensions.hpp"
#include "formats/sampling.hpp"
#include "formats/splats/pack.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::splats {
namespace {

using Description = SplatFile::Description;

bool is_turned(Axis one, Axis other) {
  const auto opposed = [&](Axis up, Axis down) {
    return (one == up && other == down) || (one == down && other == up);
  };
  return opposed(Axis::y, Axis::minus_y) || opposed(Axis::z, Axis::minus_z);
}

void require_alike(const Description& first, const Description& other) {
  const auto refuse = [&](std::string_view reason) {
    fail("{} and {} cannot be one layer, as {}; build them apart, and render both",
         first.path.string(), other.path.string(), reason);
  };
  if (first.antialiased != other.antialiased) {
    refuse(fmt::format("only the {} was trained with anti-aliasing",
                       first.antialiased ? "first" : "second"));
  }
  if (first.up != other.up && !is_turned(first.up, other.up)) refuse("different axes point up");
  if (first.dimension != other.dimension) refuse("they have different dimensions");
}

/// Floats are too coarse for a capture in map coordinates, which is kept about its own middle.
glm::dvec3 origin_of(const SplatFile& file) {
  constexpr double kFar = 1024;
  glm::dvec3 origin{0};
  if (!file.about().far_reaching) return origin;
  std::array<std::vector<double>, 3> found;
  file.sample(64, [&](const Splats& splats) {
    for (int axis = 0; axis < 3; ++axis) {
      std::copy_if(splats.position[axis].begin(), splats.position[axis].begin() + splats.count,
                   std::back_inserter(found[axis]), [](double x) { return std::isfinite(x); });
    }
  });
  for (int axis = 0; axis < 3; ++axis) {
    if (found[axis].empty()) continue;
    std::ranges::sort(found[axis]);
    const double middle = found[axis][found[axis].size() / 2];
    if (std::abs(middle) > kFar) origin[axis] = std::round(middle);
  }
  return origin;
}

Schema schema_of(std::span<const NumberedFile> files, const std::string& sequence) {
  const Description& first = files.front().file->about();
  int degree = 0;
  for (const NumberedFile& member : files) {
    require_alike(first, member.file->about());
    degree = std::max(degree, member.file->about().degree);
  }
  Schema schema = splat_schema(degree);
  schema.up = first.up;
  schema.antialiased = first.antialiased;
  schema.origin = origin_of(*files.front().file);
  if (!sequence.empty() && !first.dimension.empty()) {
    fail<UsageError>("{}: already has the steps of \"{}\"; leave out --sequence",
                     first.path.string(), excerpt(first.dimension));
  }
  const std::string& name = sequence.empty() ? first.dimension : sequence;
  if (name.empty()) return schema;
  if (splat_schema(kMaxSplatDegree).find(lower_case(name)) != nullptr) {
    fail<UsageError>("a dimension of splats cannot be called {}; choose another name", name);
  }
  schema.fields.push_back({.name = name,
                           .type = ScalarType::u32,
                           .offset = static_cast<std::uint32_t>(schema.record_size)});
  schema.record_size += sizeof(std::uint32_t);
  schema.dimensions.push_back(name);
  return schema;
}

std::vector<std::size_t> first_parts_of(std::span<const NumberedFile> files) {
  std::vector<std::size_t> firsts{0};
  for (const NumberedFile& member : files) {
    firsts.push_back(firsts.back() + member.file->about().parts);
  }
  return firsts;
}

class SplatLayer final : public Input {
 public:
  SplatLayer(std::vector<NumberedFile>&& files, const std::string& sequence)
      : Input(files.front().file->about().path, schema_of(files, sequence), {}),
        files_(std::move(files)),
        first_parts_(first_parts_of(files_)),
        degree_(splat_degree(schema())),
        numbered_(!sequence.empty()),
        dropped_(first_parts_.back()) {
    for (const NumberedFile& member : files_) count_ += member.file->about().count;
  }

  [[nodiscard]] std::uint64_t count() const override { return count_; }
  [[nodiscard]] std::size_t part_count() const override { return first_parts_.back(); }
  [[nodiscard]] FormatHeader header() const override { return {}; }
  [[nodiscard]] std::uint64_t dropped() const override { return dropped_.total(); }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override { return {1}; }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const std::size_t index =
        std::ranges::upper_bound(first_parts_, part) - first_parts_.begin() - 1;
    const std::size_t size = schema().record_size;
    const std::size_t room = scratch.size() / size * size;
    Bytes packed(Splats::kCapacity * size);
    std::size_t held = 0;
    std::uint64_t dropped = 0;
    files_[index].file->read(part - first_parts_[index], [&](const Splats& splats) {
      std::span<const std::byte> rest = records_of(files_[index], splats, packed);
      dropped += splats.count - (rest.size() / size);
      while (!rest.empty()) {
        const std::size_t taken = std::min(rest.size(), room - held);
        std::memcpy(&scratch[held], rest.data(), taken);
        rest = rest.subspan(taken);
        held += taken;
        if (held == room) consume(scratch.first(std::exchange(held, 0)));
      }
    });
    if (held > 0) consume(scratch.first(held));
    dropped_.set(part, dropped);
  }

  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count_);
    Bytes packed(Splats::kCapacity * schema().record_size);
    Bytes records;
    std::uint64_t before = 0;
    for (const NumberedFile& member : files_) {
      const std::uint64_t first = share(total, before, count_);
      before += member.file->about().count;
      const std::uint64_t length = share(total, before, count_) - first;
      if (length == 0) continue;
      member.file->sample(length, [&](const Splats& splats) {
        append(records, records_of(member, splats, packed));
      });
    }
    return records.empty() ? first_records(*this, wanted) : records;
  }

 private:
  /// Returns the part of `into` that it has filled.
  [[nodiscard]] std::span<std::byte> records_of(const NumberedFile& member, const Splats& splats,
                                                std::span<std::byte> into) const {
    const Description& about = member.file->about();
    const std::size_t size = schema().record_size;
    const glm::ivec3 signs = about.up == schema().up ? about.signs : about.signs * kHalfTurnAboutX;
    const Packing packing{.degree = degree_,
                          .record_size = size,
                          .logits = about.logits,
                          .origin = schema().origin * glm::dvec3(signs),
                          .own_steps = !about.dimension.empty()};
    const std::span records = into.first(pack(splats, packing, into.data()) * size);
    reverse_axes(signs, records, size, degree_);
    for (std::size_t end = size; numbered_ && end <= records.size(); end += size) {
      store(&records[end - sizeof member.number], member.number);
    }
    return records;
  }

  std::vector<NumberedFile> files_;
  std::vector<std::size_t> first_parts_;  ///< of each file, and then the number of parts
  int degree_;
  bool numbered_;
  std::uint64_t count_ = 0;
  mutable PartCounts dropped_;
};

}  // namespace

std::unique_ptr<Input> join(std::vector<NumberedFile> files, const std::string& sequence) {
  return std::make_unique<SplatLayer>(std::move(files), sequence);
}

}  // namespace lodestream::formats::splats
