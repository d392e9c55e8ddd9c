#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "luxar/parsing.hpp"

namespace lodestream::luxar {
namespace {

constexpr const char* kThreshold = "coverage_fraction";
/// What stores before splat format 3.2 have instead.
constexpr const char* kOldThreshold = "min_pixel_size";

std::string first_fault(const Attributes& group, const std::vector<Attributes>& levels) {
  if (levels.empty()) return "it has no levels";
  const double first = std::trunc(group.number("default_level").value_or(0));
  if (first < 0 || first >= levels.size()) {
    return fmt::format("its default_level {} is not one of its {} levels", first, levels.size());
  }
  const std::string selector = group.text("selector", "coverage");
  if (selector != "coverage" && selector != "screen-area") {
    return fmt::format("its selector {:.40?} is neither \"coverage\" nor \"screen-area\"",
                       selector);
  }
  const double ceiling = selector == "coverage" ? 4 : 1;
  double before = 0;
  for (std::size_t at = 0; at < levels.size(); ++at) {
    if (!levels[at].has(kThreshold)) return fmt::format("level {} has no {}", at, kThreshold);
    const std::string subject = fmt::format("the {} of level {}", kThreshold, at);
    if (!levels[at].has_number(kThreshold)) return subject + " is not a finite number";
    const double value = levels[at].required_number(kThreshold);
    if (value < 0 || value > ceiling) {
      return fmt::format("{} is {}, outside 0 to {}", subject, value, ceiling);
    }
    if (at == 0 && value != 0) return fmt::format("{} is {}, not 0", subject, value);
    if (at > 0 && value <= before) {
      return fmt::format("{} is {}, not above {}", subject, value, before);
    }
    before = value;
  }
  return {};
}

/// The largest of the old thresholds, if they can stand in for all that are missing; otherwise 0.
double old_scale(const std::vector<Attributes>& levels) {
  double largest = 0;
  for (const Attributes& level : levels) {
    if (level.has_number(kThreshold)) continue;
    const double size = level.number(kOldThreshold).value_or(0);
    if (size <= 0) return 0;
    largest = std::max(largest, size);
  }
  return largest;
}

}  // namespace

std::string read_levels(const Members& members, Node& group, std::vector<Node>& nodes) {
  const Attributes attributes = members.attributes(group.path);
  std::vector<Attributes> levels;
  levels.reserve(group.children.size());
  for (const std::size_t child : group.children) {
    levels.push_back(members.attributes(nodes[child].path));
  }
  group.fault = first_fault(attributes, levels);
  if (attributes.text("selector") == "screen-area") group.selector = Selector::screen_area;
  if (levels.empty()) return {};
  group.default_level =
      std::clamp<double>(attributes.number("default_level").value_or(0), 0, levels.size() - 1);

  std::string mended;
  const double scale = old_scale(levels);
  for (std::size_t at = 0; at < levels.size(); ++at) {
    double& threshold = nodes[group.children[at]].threshold;
    if (levels[at].has_number(kThreshold)) {
      threshold = levels[at].required_number(kThreshold);
    } else if (scale > 0) {
      threshold = levels[at].required_number(kOldThreshold) / scale;
      mended =
          fmt::format("its old {} thresholds are taken as shares of the largest", kOldThreshold);
    } else {
      mended = fmt::format("a level has no {}, so 0 is used", kThreshold);
    }
  }
  const auto threshold_of = [&](std::size_t child) { return nodes[child].threshold; };
  if (std::ranges::adjacent_find(group.children, std::greater_equal(), threshold_of) !=
      group.children.end()) {
    std::ranges::stable_sort(group.children, {}, threshold_of);
    if (mended.empty()) mended = "its thresholds do not rise, so its levels are sorted by them";
  }
  return mended;
}

}  // namespace lodestream::luxar
