#include "formats/lines/track_ids.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "formats/bytes.hpp"
#include "formats/formats.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::lines {
namespace {

std::string id_of_number(double number) {
  if (std::isnan(number)) return {};
  return number == std::floor(number) ? fmt::format("{:.0f}", number + 0.0)
                                      : fmt::to_string(number);
}

}  // namespace

IdColumn::IdColumn(const RecordSource& table, Field field)
    : field_(std::move(field)), labels_(table.labels(field_)), ranks_(labels_.size()) {
  std::vector<std::uint32_t> order(labels_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t i) { return std::string_view(labels_[i]); });
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) ranks_[order[rank]] = rank;
}

bool IdColumn::is_text() const {
  return field_.categorical || field_.unit == kTextUnit;
}

bool IdColumn::is_in(const std::byte* row) const {
  if (field_.categorical) return !labels_[load<std::uint32_t>(row + field_.offset)].empty();
  return is_text() ? field_.read(row) != 0 : !std::isnan(field_.read(row));
}

std::string IdColumn::text(const std::byte* row, bool as_number) const {
  const std::byte* cell = row + field_.offset;
  if (field_.type == ScalarType::i64) return fmt::to_string(load<std::int64_t>(cell));
  if (field_.type == ScalarType::u64) return fmt::to_string(load<std::uint64_t>(cell));
  if (!is_text()) return id_of_number(field_.read(row));
  std::string text = field_.categorical
                         ? labels_[load<std::uint32_t>(cell)]
                         : to_utf8({reinterpret_cast<const char*>(cell), field_.components});
  const auto number = as_number && !is_long_integer(text) ? parse_number(text) : std::nullopt;
  return number ? id_of_number(*number) : text;
}

// The lowest byte is a hue. It goes by the golden ratio from one whole number to the next, or one
// label to the next in the alphabet, so that no few tracks in a row look alike.
std::uint32_t IdColumn::tag(const std::byte* row, std::uint64_t hash) const {
  double number = field_.read(row);
  if (field_.categorical) {
    const auto label = static_cast<std::size_t>(number);
    hash = hash_of(std::as_bytes(std::span(labels_[label])));
    number = ranks_[label];
  }
  if (field_.components == 1 && number == std::floor(number) && std::abs(number) < 0x1p32) {
    hash = hash << 8 | static_cast<std::uint8_t>(std::llround(number * 256 / std::numbers::phi));
  }
  return static_cast<std::uint32_t>(hash);
}

}  // namespace lodestream::formats::lines
