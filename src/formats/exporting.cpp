#include "formats/exporting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <utility>

#include "formats/formats.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

/// Whether `value` is whole, as far as doubles of its size can tell.
bool is_whole(double value) {
  return std::abs(value - std::round(value)) <= 4e-16 * std::abs(value) && std::abs(value) < 0x1p52;
}

Field component_of(Field field, std::uint32_t component) {
  if (field.unit == kTextUnit) return field;
  field.offset += component * size_of(field.type);
  field.components = 1;
  return field;
}

/// What the colours of each source file are multiplied by; nothing if they are all of one depth.
std::vector<double> color_gains(const RecordSource& source) {
  const Schema& schema = source.schema();
  if (schema.find(field_names::kColor) == nullptr ||
      schema.find(field_names::kSourceFile) == nullptr) {
    return {};
  }
  const std::vector<std::uint8_t> depths = source.color_depths();
  std::vector<double> gains;
  for (const std::uint8_t depth : depths) {
    const std::uint8_t deepest = std::ranges::max(depths);
    const double to_bytes = depth == 1 && deepest > 1 ? 255 : 1;
    gains.push_back(depth != 0 && depth < 16 && deepest == 16 ? to_bytes * 256 : to_bytes);
  }
  if (std::ranges::all_of(gains, [](double gain) { return gain == 1; })) gains.clear();
  return gains;
}

void apply_gains(std::span<const double> gains, const Schema& schema,
                 std::span<std::byte> records) {
  const Field& color = *schema.find(field_names::kColor);
  const std::size_t number_offset = schema.find(field_names::kSourceFile)->offset;
  visit(color.type, [&]<class T>(T) {
    for (std::size_t at = 0; at < records.size(); at += schema.record_size) {
      const auto number = load<std::uint32_t>(&records[at + number_offset]);
      if (number >= gains.size()) continue;
      auto channels = load<std::array<T, 3>>(&records[at + color.offset]);
      for (T& channel : channels) channel = static_cast<T>(channel * static_cast<T>(gains[number]));
      store(&records[at + color.offset], channels);
    }
  });
}

/// Runs a task for each part side by side, and lets them take turns in the order of the parts.
/// Parts start in rising order, so the one whose turn it is has always started.
class Turns {
 public:
  void for_each(std::size_t parts, Workers& workers,
                const std::function<void(std::size_t, unsigned)>& task) {
    workers.for_each(parts, [&](std::size_t part, unsigned worker) {
      try {
        task(part, worker);
        if (await(part)) pass(part + 1);
      } catch (...) {
        pass(kFailed);
        throw;
      }
    });
  }

  /// The turn lasts until the task ends. False if another has failed.
  [[nodiscard]] bool await(std::size_t part) {
    std::unique_lock lock(mutex_);
    passed_.wait(lock, [&] { return turn_ >= part; });
    return turn_ == part;
  }

 private:
  static constexpr std::size_t kFailed = std::numeric_limits<std::size_t>::max();

  void pass(std::size_t to) {
    const std::scoped_lock lock(mutex_);
    turn_ = std::max(turn_, to);
    passed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable passed_;
  std::size_t turn_ = 0;
};

}  // namespace

ExportColumn::ExportColumn(std::string title, const Field& of, std::uint32_t component)
    : name(std::move(title)), field(component_of(of, component)) {
  const double divisor = 1 / field.scale;
  if (divisor > 1 && is_whole(divisor) && is_whole(field.shift * std::round(divisor))) {
    divisor_ = std::round(divisor);
    steps_ = std::round(field.shift * divisor_);
  }
}

std::vector<ExportColumn> export_columns(const Schema& schema) {
  std::vector<ExportColumn> columns;
  UniqueNames names;
  for (int axis = 0; const std::string& name : schema.axis_names) {
    Field field = schema.position();
    field.scale = schema.scale[axis];
    field.shift = schema.origin[axis];
    // The field has the unit of x only.
    if (schema.stretch[axis] != schema.stretch.x) field.unit.clear();
    columns.emplace_back(names.claim(name), field, axis++);
  }
  if (const Field* color = schema.find(field_names::kColor)) {
    for (std::uint32_t channel = 0; const char* name : {"red", "green", "blue"}) {
      columns.emplace_back(names.claim(name), *color, channel++);
    }
  }
  for (const Field& field : std::span(schema.fields).subspan(1)) {
    if (field.name == field_names::kColor || field.name == field_names::kSourceFile) continue;
    const std::uint32_t count = field.unit == kTextUnit ? 1 : field.components;
    for (std::uint32_t item = 0; item < count; ++item) {
      const auto name = count == 1 ? field.name : fmt::format("{}_{}", field.name, item);
      columns.emplace_back(names.claim(name), field, item);
    }
  }
  return columns;
}

void read_in_order(const RecordSource& source, Workers& workers, Monitor& monitor,
                   const RecordSource::Consumer& take) {
  const std::size_t record_size = source.schema().record_size;
  std::vector<Bytes> scratch(workers.count(), Bytes(1024 * record_size));
  std::uint64_t done = 0;
  Turns turns;
  turns.for_each(source.part_count(), workers, [&](std::size_t part, unsigned worker) {
    source.read(part, scratch[worker], [&](std::span<const std::byte> records) {
      monitor.throw_if_cancelled();
      if (!turns.await(part)) return;
      take(records);
      done += records.size() / record_size;
    });
    if (turns.await(part)) monitor.progress("Writing", done, source.count());
  });
}

std::uint64_t write_records(
    const RecordSource& source, const File& output, std::uint64_t offset, Workers& workers,
    Monitor& monitor,
    const std::function<void(std::span<const std::byte> records, std::string& into)>& encode) {
  constexpr std::size_t kMostHeld = 8 << 20;
  const Schema& schema = source.schema();
  const std::vector<double> gains = color_gains(source);
  if (!gains.empty()) {
    monitor.warn(fmt::format("{}: some colours are scaled up, to match the files with deeper ones",
                             output.path().string()));
  }
  std::vector<Bytes> scratch(workers.count(), Bytes(1024 * schema.record_size));
  std::vector<std::string> encoded(workers.count());
  std::uint64_t written = 0;
  Turns turns;
  turns.for_each(source.part_count(), workers, [&](std::size_t part, unsigned worker) {
    std::string& text = encoded[worker];
    std::uint64_t count = 0;
    const auto flush = [&] {
      if (turns.await(part)) {
        output.write(std::exchange(offset, offset + text.size()), std::as_bytes(std::span(text)));
        monitor.progress("Writing", written += std::exchange(count, 0), source.count());
      }
      text.clear();
    };
    source.read(part, scratch[worker], [&](std::span<const std::byte> records) {
      monitor.throw_if_cancelled();
      if (!gains.empty())
        apply_gains(gains, schema, std::span(scratch[worker]).first(records.size()));
      encode(records, text);
      count += records.size() / schema.record_size;
      if (text.size() > kMostHeld) flush();
    });
    flush();
  });
  return written;
}

}  // namespace lodestream::formats
