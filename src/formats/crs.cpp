#include "formats/crs.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

constexpr std::size_t kSampleSize = 1024;

/// WKT in lower case, with square brackets and without white space.
std::string normalized(std::string_view wkt) {
  std::string text = lower_case(wkt);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; });
  std::ranges::replace(text, '(', '[');
  std::ranges::replace(text, ')', ']');
  return text;
}

/// `keyword[argument,argument,...]`, in normalized text.
struct Node {
  std::string_view keyword;
  std::vector<std::string_view> arguments;

  explicit Node(std::string_view text) : keyword(text.substr(0, text.find('['))) {
    int depth = 0;
    bool quoted = false;
    std::size_t start = keyword.size() + 1;
    for (std::size_t at = start; at < text.size() && depth >= 0; ++at) {
      if (text[at] == '"') quoted = !quoted;
      if (quoted) continue;
      if (text[at] == '[') ++depth;
      if (text[at] == ']') --depth;
      if (depth < 0 || (depth == 0 && text[at] == ',')) {
        arguments.push_back(text.substr(start, at - start));
        start = at + 1;
      }
    }
  }

  [[nodiscard]] bool is(std::initializer_list<std::string_view> keywords) const {
    return std::ranges::find(keywords, keyword) != keywords.end();
  }
};

/// The number, quoted or not, that follows the first `opening` in `text`; 0 if there is none.
template <class T>
T second_argument(std::string_view text, std::string_view opening) {
  const Node node(text.substr(std::min(text.find(opening), text.size())));
  T value = 0;
  if (node.arguments.size() < 2) return value;
  std::string_view number = node.arguments[1];
  if (number.starts_with('"')) number.remove_prefix(1);
  std::from_chars(number.data(), number.data() + number.size(), value);
  return value;
}

int epsg_code(const Node& node) {
  for (const std::string_view argument : node.arguments) {
    if (argument.starts_with("authority[\"epsg\"") || argument.starts_with("id[\"epsg\"")) {
      return second_argument<int>(argument, "[");
    }
  }
  return 0;
}

/// The middle of the values of one axis, and the width of their middle eight tenths.
struct Spread {
  double middle;
  double width;
};

Spread spread_of(const Bytes& records, const Schema& schema, int axis) {
  std::vector<double> values;
  visit(schema.position().type, [&]<class T>(T) {
    for (std::size_t at = 0; at < records.size(); at += schema.record_size) {
      const auto stored = static_cast<double>(load<T>(&records[at + (axis * sizeof(T))]));
      values.push_back((stored * schema.scale[axis]) + schema.origin[axis]);
    }
  });
  std::ranges::sort(values);
  const std::size_t tenth = values.size() / 10;
  return {values[values.size() / 2], values[values.size() - 1 - tenth] - values[tenth]};
}

/// A thousand records or so, at even intervals through the whole of `source`.
Bytes thorough_sample(const RecordSource& source) {
  const std::size_t record_size = source.schema().record_size;
  const std::uint64_t interval = 1 + (source.count() / kSampleSize);
  Bytes scratch(kSampleSize * record_size);
  Bytes sample;
  std::uint64_t index = 0;
  for (std::size_t part = 0; part < source.part_count(); ++part) {
    source.read(part, scratch, [&](std::span<const std::byte> records) {
      for (std::size_t at = 0; at < records.size(); at += record_size) {
        if (index++ % interval == 0) append(sample, records.subspan(at, record_size));
      }
    });
  }
  return sample;
}

/// Taken as lengths, a survey in degrees is a speck or a needle, well away from the origin.
bool plainly_degrees(const Bytes& records, const Schema& schema) {
  const Spread x = spread_of(records, schema, 0);
  const Spread y = spread_of(records, schema, 1);
  const double width = std::max(x.width, y.width);
  const bool off_origin = std::hypot(x.middle, y.middle) > 10 * width;
  const bool needle = width > 0 && spread_of(records, schema, 2).width > 100 * width;
  const bool unlike_steps = schema.scale.z > 999 * std::max(schema.scale.x, schema.scale.y);
  return off_origin && (needle || unlike_steps);
}

}  // namespace

Crs crs_from_wkt(std::string wkt) {
  Crs crs{.text = std::move(wkt)};
  const std::string text = normalized(crs.text);
  // Compound and bound systems nest a few levels deep at most.
  constexpr std::size_t kMaxNodes = 64;
  std::vector<std::string_view> pending{text};
  for (std::size_t index = 0; index < std::min(pending.size(), kMaxNodes); ++index) {
    const std::string_view part = pending[index];
    const Node node(part);
    if (node.is({"compd_cs", "compoundcrs", "boundcrs", "sourcecrs"})) {
      pending.insert(pending.end(), node.arguments.begin(), node.arguments.end());
    } else if (node.is({"vert_cs", "vertcs", "vertcrs", "verticalcrs"})) {
      crs.vertical_code = epsg_code(node);
      const auto unit = second_argument<double>(part, "unit[");
      if (std::isnormal(unit) && unit > 0) crs.metres_per_z = unit;
    } else if (node.is({"geogcs", "geogcrs", "geographiccrs", "geodcrs", "geodeticcrs"})) {
      const bool geocentric = part.find("cs[cartesian") != std::string_view::npos;
      crs.axes = geocentric ? Crs::Axes::lengths : Crs::Axes::degrees;
      crs.horizontal_code = epsg_code(node);
    } else if (node.is({"projcs", "projcrs", "projectedcrs", "geoccs", "local_cs", "engcrs"})) {
      crs.axes = Crs::Axes::lengths;
      crs.horizontal_code = epsg_code(node);
    }
  }
  return crs;
}

bool conflict(const Crs& a, const Crs& b) {
  if (a.text.empty() || b.text.empty()) return false;
  if (a.vertical_code != 0 && b.vertical_code != 0 && a.vertical_code != b.vertical_code) {
    return true;
  }
  if (a.horizontal_code != 0 && a.horizontal_code == b.horizontal_code) return false;
  return a.text != b.text && normalized(a.text) != normalized(b.text);
}

glm::dvec3 measure_stretch(const RecordSource& source, const Crs& crs) {
  constexpr glm::dvec3 kNone{1};
  constexpr double kCoarsestDegrees = 1.001e-6;  // a decimetre
  constexpr double kMetresPerDegree = 111'195;   // on a sphere of the Earth's mean radius
  const Schema& schema = source.schema();
  const double step = std::max(schema.scale.x, schema.scale.y);
  const bool guessing = crs.axes == Crs::Axes::unknown;
  if (crs.axes == Crs::Axes::lengths || (guessing && step > kCoarsestDegrees)) return kNone;

  const Bytes records = source.sample(kSampleSize);
  if (records.empty()) return kNone;
  const double latitude = spread_of(records, schema, 1).middle;
  // Projected coordinates are often labelled with only the system that they were projected from.
  if (std::abs(spread_of(records, schema, 0).middle) > 360 || std::abs(latitude) > 90) return kNone;
  if (guessing && !plainly_degrees(records, schema)) return kNone;
  // The sample of a source with few parts may be a single scan line, which is a needle too.
  if (guessing && source.part_count() < 32 && !plainly_degrees(thorough_sample(source), schema)) {
    return kNone;
  }
  // A tenth of a degree is near enough, and is seldom changed by the order of the points. At a
  // pole itself a degree of longitude has no length.
  const double shrink =
      std::max(std::cos(std::round(latitude * 10) * std::numbers::pi / 1800), 1e-4);
  return {kMetresPerDegree * shrink, kMetresPerDegree, crs.metres_per_z};
}

}  // namespace lodestream::formats
