#include "lodestream/lod/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "lod/geometry.hpp"
#include "lod/hysteresis.hpp"

namespace lodestream::lod {
namespace {

constexpr const char* kScreenArea = "screen-area";
constexpr const char* kCoverage = "coverage";

bool has_known_selector(const StoredLadder& ladder) {
  return !ladder.selector || ladder.selector == kScreenArea || ladder.selector == kCoverage;
}

bool anchors_at_one(const LadderContext& context) {
  return context.partition_bound && context.parts != 1;
}

std::string of_level(std::size_t level, const std::string& fault) {
  return "the threshold of level " + std::to_string(level) + " " + fault;
}

StoredLadder validated(StoredLadder ladder) {
  if (const auto fault = validate_ladder(ladder)) throw std::invalid_argument(*fault);
  return ladder;
}

/// The stored thresholds with every gap filled.
std::vector<double> read_thresholds(const StoredLadder& ladder, RepairedLadder& notes) {
  const auto positive = [](double size) { return size > 0 && std::isfinite(size); };
  const auto stated = [](const std::optional<double>& value) { return value.has_value(); };
  std::vector<double> values = ladder.min_pixel_sizes;
  if (!values.empty() && std::ranges::none_of(ladder.thresholds, stated) &&
      std::ranges::all_of(values, positive)) {
    const double largest = std::ranges::max(values);
    for (double& value : values) value /= largest;
    notes.warnings.emplace_back("min_pixel_size is obsolete, and is read relative to its largest");
    return values;
  }
  values.assign(ladder.thresholds.empty() ? values.size() : ladder.thresholds.size(), 0);
  for (std::size_t level = 0; level < values.size(); ++level) {
    if (!ladder.thresholds.empty() && std::isfinite(ladder.thresholds[level].value_or(kNaN))) {
      values[level] = *ladder.thresholds[level];
    } else {
      notes.errors.push_back(of_level(level, "is missing or not finite, and is read as 0"));
    }
  }
  return values;
}

}  // namespace

std::optional<std::size_t> pick_level(std::span<const double> thresholds, double metric,
                                      std::size_t current, double hysteresis) {
  if (thresholds.empty()) return std::nullopt;
  return pick_from([&](std::size_t level) { return thresholds[level]; }, thresholds.size(), metric,
                   std::min(current, thresholds.size() - 1), hysteresis);
}

StoredLadder derive_ladder(std::span<const std::uint64_t> element_counts,
                           const LadderContext& context) {
  require(!element_counts.empty(), "a ladder needs at least one level");
  require(element_counts.back() > 0, "the finest level of a ladder has no elements");
  StoredLadder ladder{.selector = kScreenArea, .default_level = 0};
  ladder.thresholds.assign(element_counts.size(), 0.0);
  double threshold = anchors_at_one(context) ? 1 : 0.5;
  for (std::size_t level = element_counts.size() - 1; level > 0; --level, threshold /= 2) {
    ladder.thresholds[level] = threshold;
  }
  return validated(std::move(ladder));
}

std::optional<std::string> review_ladder(const LadderContext& derived_with, std::size_t parts) {
  if (!anchors_at_one(derived_with) || parts != 1) return std::nullopt;
  return "the partition has only one part, so its finest level appears later than it need; "
         "build it without a partition";
}

StoredLadder author_ladder(std::span<const double> thresholds, std::size_t levels) {
  require(thresholds.size() == levels, "a ladder needs one threshold per level");
  return validated({.selector = kCoverage,
                    .default_level = 0,
                    .thresholds = {thresholds.begin(), thresholds.end()}});
}

std::optional<std::string> validate_ladder(const StoredLadder& ladder) {
  const std::size_t levels = ladder.thresholds.size();
  if (levels == 0) return "the group has no levels";
  const double eager = ladder.default_level.value_or(0);
  if (!(eager >= 0 && eager < static_cast<double>(levels))) {
    return "default_level is outside [0, " + std::to_string(levels) + ")";
  }
  if (!has_known_selector(ladder)) return "the selector '" + *ladder.selector + "' is unknown";
  const int ceiling = ladder.selector == kScreenArea ? 1 : 4;
  for (std::size_t level = 0; level < levels; ++level) {
    if (!ladder.thresholds[level]) return of_level(level, "is missing");
    const double value = *ladder.thresholds[level];
    if (!std::isfinite(value)) return of_level(level, "is not finite");
    if (value < 0 || value > ceiling) {
      return of_level(level, "is outside [0, " + std::to_string(ceiling) + "]");
    }
    if (level == 0 && value != 0) return of_level(level, "is not 0");
    if (level > 0 && value <= ladder.thresholds[level - 1]) return of_level(level, "does not rise");
  }
  return std::nullopt;
}

RepairedLadder repair_ladder(const StoredLadder& ladder) {
  RepairedLadder repaired;
  if (ladder.selector == kScreenArea) repaired.selector = Selector::screen_area;
  const std::vector<double> stored = read_thresholds(ladder, repaired);
  if (stored.empty()) return repaired;

  repaired.order.resize(stored.size());
  std::iota(repaired.order.begin(), repaired.order.end(), 0);
  if (std::ranges::adjacent_find(stored, std::greater_equal()) != stored.end()) {
    std::ranges::sort(repaired.order, {}, [&](std::size_t i) { return std::pair(stored[i], i); });
    repaired.warnings.emplace_back("the thresholds do not rise, so the levels are sorted by them");
  }
  for (const std::size_t level : repaired.order) repaired.thresholds.push_back(stored[level]);

  repaired.default_level = static_cast<std::size_t>(std::fmin(
      std::fmax(ladder.default_level.value_or(0), 0.0), static_cast<double>(stored.size() - 1)));
  return repaired;
}

}  // namespace lodestream::lod
