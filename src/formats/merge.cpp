#include "formats/merge.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/common_grid.hpp"
#include "formats/field_copier.hpp"
#include "formats/sampling.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

using Inputs = std::span<const std::unique_ptr<Input>>;
using Axes = std::array<CommonGrid, 3>;

Crs common_crs(Inputs inputs, Monitor& monitor) {
  const Input* named = nullptr;
  const Input* unnamed = nullptr;
  for (const auto& input : inputs) {
    const Crs& crs = input->crs();
    if (crs.text.empty()) {
      unnamed = input.get();
      continue;
    }
    if (named != nullptr && conflict(named->crs(), crs)) {
      fail("{} and {} are in different coordinate systems; reproject one, or build them apart",
           named->path().string(), input->path().string());
    }
    // The one that says most is the one to compare with.
    if (named == nullptr || (named->crs().vertical_code == 0 && crs.vertical_code != 0)) {
      named = input.get();
    }
  }
  if (named == nullptr) return inputs.front()->crs();
  if (unnamed != nullptr) {
    monitor.warn(fmt::format("{} names no coordinate system and is taken to be in that of {}",
                             unnamed->path().string(), named->path().string()));
  }
  return named->crs();
}

Axes common_axes(Inputs inputs) {
  Axes axes;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<Grid> grids;
    for (const auto& input : inputs) {
      grids.push_back({input->schema().scale[axis], input->schema().origin[axis]});
    }
    auto common = find_common_grid(grids);
    if (!common) {
      fail(
          "{} and the files with it have {} scales or offsets too far apart to merge without "
          "loss; build them apart",
          inputs.front()->path().string(), "xyz"[axis]);
    }
    axes.at(axis) = std::move(*common);
  }
  return axes;
}

std::span<const Field> attributes_of(const Schema& schema) {
  return std::span(schema.fields).subspan(1);
}

std::size_t index_of(std::span<const Field> attributes, const Field& field) {
  const auto same = [&](const Field& other) { return same_attribute(field, other); };
  return static_cast<std::size_t>(std::ranges::find_if(attributes, same) - attributes.begin());
}

[[noreturn]] void refuse_size(const Input& input) {
  fail(
      "{} and the files with it have attributes of more than {} bytes a point between them; "
      "build them apart",
      input.path().string(), kMaxRecordSize);
}

/// Each attribute of any input once, as wide as its widest. Two may have the same name.
std::vector<Field> all_attributes(Inputs inputs) {
  std::vector<Field> attributes;
  for (const auto& input : inputs) {
    for (const Field& field : attributes_of(input->schema())) {
      const std::size_t index = index_of(attributes, field);
      if (index == attributes.size()) {
        attributes.push_back(field);
      } else if (bit_size(field) > bit_size(attributes[index])) {
        attributes[index].bits = field.bits;
      }
    }
    if (attributes.size() > kMaxRecordSize) refuse_size(*input);
  }
  return attributes;
}

Schema merged_schema(const MergeList& files, const Axes& axes, std::span<const Field> attributes) {
  const Inputs inputs = files.inputs;
  const Schema& first = inputs.front()->schema();
  const bool one_grid = std::ranges::all_of(inputs, [&](const auto& input) {
    return input->schema().scale == first.scale && input->schema().origin == first.origin;
  });
  Schema schema;
  for (int axis = 0; axis < 3; ++axis) {
    schema.scale[axis] = axes.at(axis).grid.step;
    schema.origin[axis] = axes.at(axis).grid.origin;
  }

  UniqueNames names;
  if (!files.sequence.empty()) names.claim(files.sequence);
  std::uint32_t bit = 0;
  const auto add = [&](Field field) {
    if (field.bits == 0 || (bit % 8) + field.bits > 8) bit = (bit + 7) / 8 * 8;
    field.name = names.claim(field.name);
    field.offset = bit / 8;
    field.first_bit = bit % 8;
    bit += bit_size(field);
    schema.fields.push_back(std::move(field));
  };
  add({.name = std::string(field_names::kPosition),
       .type = one_grid ? ScalarType::i32 : ScalarType::i64,
       .components = 3});
  std::ranges::for_each(attributes, add);
  if (!files.sequence.empty()) {
    add({.name = files.sequence, .type = ScalarType::u32});
    schema.dimensions.push_back(schema.fields.back().name = files.sequence);
  }
  add({.name = std::string(field_names::kSourceFile), .type = ScalarType::u32});
  schema.record_size = bit / 8;
  if (schema.record_size > kMaxRecordSize) refuse_size(*inputs.front());
  return schema;
}

class Merger final : public Input {
 public:
  Merger(MergeList&& files, FormatHeader header, Crs crs, const Axes& axes,
         std::span<const Field> attributes)
      : Input(files.inputs.front()->path(), merged_schema(files, axes, attributes), std::move(crs)),
        header_(std::move(header)),
        file_count_(files.file_count) {
    for (std::size_t index = 0; index < files.inputs.size(); ++index) {
      std::unique_ptr<Input> input = std::move(files.inputs[index]);
      FieldCopier copier(input->schema().record_size, schema().record_size);
      if (!regrids()) copier.add(input->schema().position(), schema().position());
      for (const Field& field : attributes_of(input->schema())) {
        copier.add(field, attributes_of(schema())[index_of(attributes, field)]);
      }
      count_ += input->count();
      const std::size_t first_part = std::exchange(part_count_, part_count_ + input->part_count());
      members_.push_back({std::move(input),
                          files.numbers[index],
                          first_part,
                          std::move(copier),
                          {axes[0].maps[index], axes[1].maps[index], axes[2].maps[index]}});
    }
  }

  [[nodiscard]] std::uint64_t count() const override { return count_; }
  [[nodiscard]] std::size_t part_count() const override { return part_count_; }
  [[nodiscard]] FormatHeader header() const override { return header_; }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const Member& member = *(std::ranges::upper_bound(members_, part, {}, &Member::first_part) - 1);
    constexpr std::size_t kCachedBytes = 96 << 10;
    const std::size_t piece = std::min(scratch.size(), kCachedBytes) / schema().record_size;
    Bytes raw(piece * member.input->schema().record_size);
    member.input->read(part - member.first_part, raw, [&](std::span<const std::byte> records) {
      consume(convert(member, records, scratch));
    });
  }

  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count_);
    Bytes records;
    std::uint64_t before = 0;
    for (const Member& member : members_) {
      const std::uint64_t first = share(total, before, count_);
      before += member.input->count();
      const std::uint64_t length = share(total, before, count_) - first;
      if (length == 0) continue;
      const Bytes raw = member.input->sample(length);
      Bytes converted(raw.size() / member.input->schema().record_size * schema().record_size);
      append(records, convert(member, raw, converted));
    }
    return records;
  }

  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    std::vector<std::uint8_t> depths(file_count_);
    for (const Member& member : members_) depths[member.number] = member.input->color_depths()[0];
    return depths;
  }

 private:
  struct Member {
    std::unique_ptr<Input> input;
    std::uint32_t number;
    std::size_t first_part;
    FieldCopier copier;
    std::array<GridMap, 3> maps;
  };

  [[nodiscard]] bool regrids() const { return schema().position().type == ScalarType::i64; }

  /// Returns the part of `into` that it has filled.
  [[nodiscard]] std::span<const std::byte> convert(const Member& member,
                                                   std::span<const std::byte> records,
                                                   std::span<std::byte> into) const {
    const std::size_t from_size = member.input->schema().record_size;
    const std::size_t to_size = schema().record_size;
    const std::size_t count = records.size() / from_size;
    const std::uint32_t number = member.number;
    const auto [x, y, z] = member.maps;
    const bool regrid = regrids();
    const bool sequence = !schema().dimensions.empty();
    member.copier.copy(records, into.data());
    for (std::size_t index = 0; index < count; ++index) {
      std::byte* record = &into[index * to_size];
      store(record + to_size - sizeof number, number);
      if (sequence) store(record + to_size - (2 * sizeof number), number);
      if (!regrid) continue;
      const auto position = load<std::array<std::int32_t, 3>>(&records[index * from_size]);
      store(record, x(position[0]));
      store(record + 8, y(position[1]));
      store(record + 16, z(position[2]));
    }
    return into.first(count * to_size);
  }

  FormatHeader header_;
  std::size_t file_count_;
  std::vector<Member> members_;
  std::uint64_t count_ = 0;
  std::size_t part_count_ = 0;
};

}  // namespace

std::unique_ptr<Input> merge(MergeList files, FormatHeader header, Monitor& monitor) {
  Crs crs = common_crs(files.inputs, monitor);
  const Axes axes = common_axes(files.inputs);
  const std::vector<Field> attributes = all_attributes(files.inputs);
  return std::make_unique<Merger>(std::move(files), std::move(header), std::move(crs), axes,
                                  attributes);
}

}  // namespace lodestream::formats
