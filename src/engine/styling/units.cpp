#include "engine/styling/units.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "formats/crs.hpp"
#include "formats/text.hpp"

namespace lodestream::engine {
namespace {

bool is_in_degrees(const Schema& schema) {
  constexpr double kMetresPerDegree = 111'195;
  return std::abs(schema.stretch.y / kMetresPerDegree - 1) < 1e-3;
}

// From the last UNIT["name", metres] of some well-known text.
std::string last_unit_in(std::string_view wkt) {
  const std::size_t unit = wkt.rfind("unit[");
  if (unit == std::string_view::npos) return "";
  wkt.remove_prefix(wkt.find(',', unit) + 1);
  const double metres = number_in<double>(wkt.substr(0, wkt.find_first_of(",]"))).value_or(0);
  return metres == 1 ? "m" : std::abs(metres - 0.3048) < 1e-5 ? "ft" : "";
}

}  // namespace

std::string coordinate_unit(const Schema& schema, int axis) {
  if (!schema.position().unit.empty()) {  // it is that of x
    return schema.stretch[axis] == schema.stretch.x ? schema.position().unit : "";
  }
  const std::string wkt = formats::lower_case(schema.crs);
  const std::size_t vertical =
      std::min({wkt.find("vert_cs["), wkt.find("vertcs["), wkt.find("vertcrs[")});
  if (axis == 2 && vertical != std::string::npos) return last_unit_in(wkt.substr(vertical));
  if (formats::crs_from_wkt(schema.crs).axes != formats::Crs::Axes::lengths) return "";
  return last_unit_in(wkt.substr(0, vertical));
}

std::string world_unit(const Schema& schema) {
  return is_in_degrees(schema) ? "m" : schema.stretch.x == 1 ? coordinate_unit(schema, 0) : "";
}

std::string unit_symbol(std::string_view unit) {
  if (unit == "um" || unit == "micron" || unit == "microns") return "\u00b5m";
  return unit == "us" ? "\u00b5s" : std::string(unit);
}

}  // namespace lodestream::engine
