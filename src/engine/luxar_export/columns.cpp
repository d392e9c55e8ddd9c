#include "engine/luxar_export/columns.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"

namespace lodestream::engine::luxar_export {
namespace {

// Each is as thick as our own cut through a continuum.
constexpr int kBins = 50;
constexpr std::size_t kMostHidden = 29;
constexpr std::size_t kLongestLabel = 1000;
// Floats below this are good to a sixteenth.
constexpr double kLargestStop = 1 << 20;

}  // namespace

HiddenColumn::HiddenColumn(const Dimensions& dimensions, std::size_t index)
    : dimension_(&dimensions[index]), index_(index) {
  const auto [low, high] = dimension_->range;
  const std::vector<double>& steps = dimension_->steps;
  if (dimension_->kind != DimensionKind::discrete || std::max(-low, high) > kLargestStop) return;
  const double step = steps.size() > 1 ? (high - low) / static_cast<double>(steps.size() - 1) : 1;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (std::abs(low + static_cast<double>(i) * step - steps[i]) > 0.1) return;
  }
  if (step >= 1) step_ = step;
}

float HiddenColumn::stored(double value) const {
  if (step_ > 0) return static_cast<float>(value);
  if (!dimension_->steps.empty()) return static_cast<float>(dimension_->step_near(value));
  const auto [low, high] = dimension_->range;
  const double bin = high > low ? std::floor(kBins * (value - low) / (high - low)) : 0;
  return static_cast<float>(std::clamp(bin, 0.0, kBins - 1.0));
}

// Luxar takes no label that is empty, very long or repeated.
std::vector<std::string> HiddenColumn::labels() const {
  std::vector<std::string> labels = dimension_->labels;
  if (dimension_->kind == DimensionKind::discrete) {
    for (const double step : dimension_->steps) {
      const auto narrow = static_cast<float>(step);
      labels.push_back(narrow == step && step != std::round(step) ? fmt::format("{}", narrow)
                                                                  : fmt::format("{}", step));
    }
  } else if (dimension_->kind == DimensionKind::continuous) {
    const auto [low, high] = dimension_->range;
    if (low == high) return {fmt::format("{}", low)};
    const int decimals = std::max(0, 4 - static_cast<int>(std::ceil(std::log10(high - low))));
    for (int bin = 0; bin < kBins; ++bin)
      labels.push_back(fmt::format("{:.{}f}", std::lerp(low, high, (bin + 0.5) / kBins), decimals));
  }
  std::string before;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const bool repeated = std::exchange(before, labels[i]) == labels[i];
    if (repeated || labels[i].empty() || labels[i].size() > kLongestLabel)
      labels[i] = fmt::format("{}({})", labels[i].substr(0, kLongestLabel), i);
  }
  return labels;
}

Json HiddenColumn::describe() const {
  Json entry = {{"name", dimension_->name}, {"unit", dimension_->unit},
                {"display", false},         {"discrete", true},
                {"spatial", false},         {"step", std::max(step_, 1.0)}};
  if (step_ > 0) {
    entry.add({{"range", Json::list({dimension_->range.low, dimension_->range.high})}});
  } else {
    const std::vector<std::string> names = labels();
    entry.add({{"range", Json::list({0, names.size() - 1})}, {"categories", Json::list(names)}});
  }
  return entry;
}

std::vector<HiddenColumn> hidden_columns(const Dimensions& dimensions, const Layout& layout) {
  std::vector<HiddenColumn> columns;
  for (std::size_t i = 0; i < dimensions.all().size(); ++i) {
    if (std::ranges::count(layout.axes, i) == 0) columns.emplace_back(dimensions, i);
  }
  if (columns.size() > kMostHidden) {
    fail("the scene has {} dimensions, and an export at most {}; build it with fewer --dim",
         3 + columns.size(), 3 + kMostHidden);
  }
  return columns;
}

Json describe_columns(const Dimensions& dimensions, const Layout& layout,
                      std::span<const HiddenColumn> hidden) {
  std::string spare = "z";  // for the third axis of a flat scene
  while (std::ranges::count(dimensions.all(), spare, &Dimension::name) > 0) spare += '_';
  std::vector<Json> entries;
  for (int axis = 0; axis < 3; ++axis) {
    const auto index = layout.axes[axis];
    const bool keeps_unit = index && std::abs(layout.stretch[axis]) == 1;
    entries.push_back({{"name", index ? dimensions[*index].name : spare},
                       {"unit", keeps_unit ? dimensions[*index].unit : ""},
                       {"display", true},
                       {"discrete", false},
                       {"spatial", true}});
  }
  for (const HiddenColumn& column : hidden) entries.push_back(column.describe());
  return Json::list(entries);
}

}  // namespace lodestream::engine::luxar_export
