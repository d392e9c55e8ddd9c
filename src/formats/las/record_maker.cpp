#include "formats/las/record_maker.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "formats/las/extent.hpp"
#include "formats/las/fields.hpp"
#include "formats/las/las.hpp"

namespace lodestream::formats::las {
namespace {

/// The fields that are written, position aside.
std::vector<Field> attributes_of(const Schema& schema) {
  std::vector<Field> fields(schema.fields.begin() + 1, schema.fields.end());
  std::erase_if(fields, [](const Field& field) { return field.name == field_names::kSourceFile; });
  return fields;
}

const Field* place_for(const Field& field, const std::vector<Field>& places) {
  const auto place = std::ranges::find_if(places, [&](const Field& other) {
    return same_attribute(field, other) && bit_size(field) <= bit_size(other);
  });
  return place == places.end() ? nullptr : &*place;
}

std::vector<Field> without_place(std::vector<Field> fields, const std::vector<Field>& places) {
  std::erase_if(fields, [&](const Field& field) { return place_for(field, places) != nullptr; });
  return fields;
}

/// The standard format that leaves the fewest fields to the extra bytes, and is then the shortest.
std::uint8_t best_format(const Schema& schema) {
  const bool extended = schema.find("scanner_channel") != nullptr;
  const auto cost = [&](const PointFormat& format) {
    const auto left = without_place(attributes_of(schema), standard_fields(format));
    return std::tuple(format.extended != extended, left.size(), format.size());
  };
  return static_cast<std::uint8_t>(std::ranges::min_element(kPointFormats, {}, cost) -
                                   kPointFormats.begin());
}

Header header_of(const RecordSource& source, const std::filesystem::path& output) {
  const FormatHeader kept = source.header();
  const ScalarType position = source.schema().position().type;
  if (kept.format != kFormatName || (position != ScalarType::i32 && position != ScalarType::i64)) {
    fail(
        "{}: only points that came from LAS or LAZ files can be written as such; export to .ply or "
        ".csv",
        output.string());
  }
  Header header = read_header(kept.bytes, "the scene's LAS header");
  header.count = source.count();
  if (!std::in_range<std::uint32_t>(header.count)) header.block.minor = 4;
  return header;
}

/// Changes the point format and extra bytes of `header` unless they already hold all of `schema`.
FieldCopier fit_layout(const Schema& schema, Header& header) {
  HeaderBlock& block = header.block;
  const std::vector<Field> attributes = attributes_of(schema);
  std::vector<Field> places = schema_of(header).fields;
  if (!without_place(attributes, places).empty()) {
    block.point_format = best_format(schema);
    const PointFormat& format = kPointFormats.at(block.point_format);
    block.minor = std::max(block.minor, format.first_version());
    places = standard_fields(format);
    std::vector<Field> extra = without_place(attributes, places);
    std::uint32_t offset = format.size();
    for (Field& field : extra) {
      field.offset = std::exchange(offset, offset + byte_size(field));
      field.first_bit = field.bits = 0;
      places.push_back(field);
    }
    set_extra_bytes(header, extra);
  }

  FieldCopier copier(schema.record_size, block.record_size);
  if (schema.position().type == ScalarType::i32) copier.add(schema.position(), places.front());
  for (const Field& field : attributes) copier.add(field, *place_for(field, places));
  return copier;
}

Extent<std::int64_t> measure(const RecordSource& source, Workers& workers, Monitor& monitor) {
  std::vector<Extent<std::int64_t>> extents(workers.count());
  std::vector<Bytes> scratch(workers.count(), make_scratch(source.schema()));
  const std::size_t record_size = source.schema().record_size;
  std::atomic<std::uint64_t> done = 0;
  workers.for_each(source.part_count(), [&](std::size_t part, unsigned worker) {
    source.read(part, scratch[worker], [&](std::span<const std::byte> records) {
      monitor.throw_if_cancelled();
      extents[worker].add(records, record_size);
      monitor.progress("Measuring", done += records.size() / record_size, source.count());
    });
  });
  for (const auto& extent : extents) extents.front().add(extent);
  return extents.front();
}

}  // namespace

RecordMaker::RecordMaker(const RecordSource& source, const std::filesystem::path& output,
                         Workers& workers, Monitor& monitor)
    : schema_(source.schema()),
      header_(header_of(source, output)),
      copier_(fit_layout(schema_, header_)) {
  choose_grid(source, output, workers, monitor);
  if (schema_.find(field_names::kSourceFile) == nullptr ||
      !kPointFormats.at(header_.block.point_format).color) {
    return;
  }
  std::vector<std::uint8_t> depths = source.color_depths();
  if (std::ranges::count(depths, 8) > 0 && std::ranges::count(depths, 16) > 0) {
    mixed_depths_ = std::move(depths);
    monitor.warn(
        fmt::format("{}: 8-bit colours are multiplied by 256, to match the files that "
                    "have 16-bit colours",
                    output.string()));
  }
}

void RecordMaker::choose_grid(const RecordSource& source, const std::filesystem::path& output,
                              Workers& workers, Monitor& monitor) {
  HeaderBlock& block = header_.block;
  const bool wide = schema_.position().type == ScalarType::i64;
  const auto extent = wide ? measure(source, workers, monitor) : Extent<std::int64_t>{{}, {}};
  double worst_error = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t min = extent.min.at(axis);
    const std::int64_t max = extent.max.at(axis);
    const double finest_source = block.scale[axis];
    const double span = static_cast<double>(max) - static_cast<double>(min);
    Narrowing& narrowing = narrowings_.at(axis);
    double step = schema_.scale[axis];
    if (!std::in_range<std::int32_t>(min) || !std::in_range<std::int32_t>(max)) {
      narrowing.center = std::midpoint(max, min);
    }
    if (span >= 0x1p32) {
      // The finest step that fits, of those that put the first file's points on the grid.
      const double least = step * span / (0x1p32 - 0x1p20);
      if (!(least <= finest_source)) {
        fail(
            "{}: the points span {:g} in {}, too far for LAS at their scale of {:g}; build and "
            "export the files in smaller groups",
            output.string(), span * step, "xyz"[axis], finest_source);
      }
      const double digits = std::min(std::floor(std::log10(finest_source / least)), 5.0);
      step = finest_source / std::pow(10.0, digits);
      narrowing.factor = schema_.scale[axis] / step;
      narrowing.center -=
          narrowing.center % std::max(1LL, std::llround(finest_source / schema_.scale[axis]));
      worst_error = std::max(worst_error, step / 2);
    }
    block.scale[axis] = step;
    block.offset[axis] = schema_.origin[axis];
    if (narrowing.center != 0) {
      block.offset[axis] += static_cast<double>(narrowing.center) * schema_.scale[axis];
    }
  }
  if (worst_error > 0) {
    monitor.warn(
        fmt::format("{}: no 32-bit grid holds the points of all files exactly, so they "
                    "move by up to {:g}",
                    output.string(), worst_error));
  }
}

void RecordMaker::make(std::span<const std::byte> records, Bytes& into) const {
  const std::size_t from_size = schema_.record_size;
  const std::size_t to_size = header_.block.record_size;
  const std::size_t count = records.size() / from_size;
  into.resize(into.size() + (count * to_size));
  const std::span made = std::span(into).last(count * to_size);
  copier_.copy(records, made.data());

  if (schema_.position().type == ScalarType::i64) {
    for (std::size_t index = 0; index < count; ++index) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto [center, factor] = narrowings_[axis];
        const auto wide = load<std::int64_t>(&records[(index * from_size) + (axis * 8)]);
        const auto narrow = std::llrint(static_cast<double>(wide - center) * factor);
        store(&made[(index * to_size) + (axis * 4)], static_cast<std::int32_t>(narrow));
      }
    }
  }
  if (mixed_depths_.empty()) return;
  const std::size_t number_offset = schema_.find(field_names::kSourceFile)->offset;
  const std::size_t color_offset = kPointFormats.at(header_.block.point_format).color_offset();
  for (std::size_t index = 0; index < count; ++index) {
    const auto number = load<std::uint32_t>(&records[(index * from_size) + number_offset]);
    if (number >= mixed_depths_.size() || mixed_depths_[number] != 8) continue;
    std::byte* at = &made[(index * to_size) + color_offset];
    auto color = load<std::array<std::uint16_t, 3>>(at);
    for (std::uint16_t& channel : color) channel <<= 8;
    store(at, color);
  }
}

}  // namespace lodestream::formats::las
