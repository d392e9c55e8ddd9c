#include "formats/dimensions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/sampling.hpp"
#include "formats/table/roles.hpp"

namespace lodestream::formats {
namespace {

template <class T, std::size_t kComponents>
bool mark(const std::byte* values, std::size_t stride, std::span<std::uint8_t> usable) {
  bool found = false;
  for (std::size_t index = 0; index < usable.size(); ++index) {
    T sum = 0;  // stays 0 unless a value is infinite or NaN
    for (std::size_t component = 0; component < kComponents; ++component) {
      sum += load<T>(values + (index * stride) + (component * sizeof(T))) * 0;
    }
    if (std::isnan(sum)) [[unlikely]] {
      usable[index] = 0;
      found = true;
    }
  }
  return found;
}

template <std::size_t kComponents>
bool mark(const Field& field, const std::byte* records, std::size_t stride,
          std::span<std::uint8_t> usable) {
  const std::byte* values = records + field.offset;
  if (field.type == ScalarType::f32) return mark<float, kComponents>(values, stride, usable);
  return field.type == ScalarType::f64 && mark<double, kComponents>(values, stride, usable);
}

Schema schema_with(const Input& input, std::span<const std::string> wanted) {
  Schema schema = input.schema();
  std::vector<Column> columns{{"x"}, {"y"}, {"z"}};
  for (const Field& field : std::span(schema.fields).subspan(1)) columns.push_back({field.name});
  const Names names(columns);
  for (const std::string& name : wanted) {
    const std::size_t place = require_column(names, name, input.path(), "--dim");
    const Field& field = schema.fields[std::max<std::size_t>(place, 2) - 2];
    if (field.components != 1) {
      fail("{}: {} is more than one number; give --dim another column", input.path().string(),
           field.name);
    }
    if (std::ranges::count(schema.dimensions, field.name) == 0) {
      schema.dimensions.push_back(field.name);
    }
  }
  return schema;
}

class WithDimensions final : public Input {
 public:
  WithDimensions(std::unique_ptr<Input> input, std::span<const std::string> names)
      : Input(input->path(), schema_with(*input, names), input->crs()),
        input_(std::move(input)),
        dropped_(input_->part_count()) {}

  [[nodiscard]] std::uint64_t count() const override { return input_->count(); }
  [[nodiscard]] std::size_t part_count() const override { return input_->part_count(); }
  [[nodiscard]] FormatHeader header() const override { return input_->header(); }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    return input_->color_depths();
  }
  [[nodiscard]] std::uint64_t dropped() const override { return dropped_.total(); }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    std::uint64_t dropped = 0;
    input_->read(part, scratch, [&](std::span<const std::byte> records) {
      const std::size_t size = filter(scratch.first(records.size()));
      dropped += (records.size() - size) / schema().record_size;
      if (size > 0) consume(scratch.first(size));
    });
    dropped_.set(part, dropped);
  }

  [[nodiscard]] Bytes sample(std::size_t wanted) const override {
    Bytes records = input_->sample(wanted);
    records.resize(filter(records));
    return records.empty() ? first_records(*this, wanted) : records;
  }

 private:
  /// Returns the bytes that are left.
  [[nodiscard]] std::size_t filter(std::span<std::byte> records) const {
    const std::size_t record_size = schema().record_size;
    std::vector<std::uint8_t> usable(records.size() / record_size, 1);
    if (usable.empty() || !mark_unusable(schema(), records.data(), usable)) return records.size();
    return keep_usable(record_size, records.data(), usable) * record_size;
  }

  std::unique_ptr<Input> input_;
  mutable PartCounts dropped_;
};

}  // namespace

bool mark_unusable(const Schema& schema, const std::byte* records, std::span<std::uint8_t> usable) {
  bool found = mark<3>(schema.position(), records, schema.record_size, usable);
  for (const std::string& name : schema.dimensions) {
    found |= mark<1>(*schema.find(name), records, schema.record_size, usable);
  }
  return found;
}

std::size_t keep_usable(std::size_t record_size, std::byte* records,
                        std::span<const std::uint8_t> usable) {
  std::size_t kept = 0;
  for (auto from = usable.begin(); from != usable.end();) {
    from = std::find(from, usable.end(), 1);
    const auto to = std::find(from, usable.end(), 0);
    std::memmove(records + (kept * record_size), records + ((from - usable.begin()) * record_size),
                 (to - from) * record_size);
    kept += to - from;
    from = to;
  }
  return kept;
}

std::unique_ptr<Input> with_dimensions(std::unique_ptr<Input> input,
                                       std::span<const std::string> names) {
  return std::make_unique<WithDimensions>(std::move(input), names);
}

}  // namespace lodestream::formats
