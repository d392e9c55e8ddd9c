#include "tiler/dimensions.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "scene/line_record.hpp"
#include "scene/statistics.hpp"

namespace lodestream::tiler {
namespace {

DimensionKind kind_of(const Field& field, const Schema& schema, std::span<const std::byte> sample) {
  // What changes along a segment cannot put it in one slice. Tracks have their periods for that.
  const bool is_of_edges = schema.kind == ElementKind::lines && track_time(schema) == nullptr;
  const Field& end = is_of_edges ? end_field(schema, field) : field;
  std::vector<double> values;
  for (std::size_t at = 0; at < sample.size(); at += schema.record_size) {
    if (field.read(&sample[at]) != end.read(&sample[at])) return DimensionKind::continuous;
    values.push_back(field.read(&sample[at]) * field.scale + field.shift);
  }
  const std::size_t count = values.size();
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  const bool whole = std::ranges::all_of(values, [](double x) { return x == std::floor(x); }) &&
                     values.back() - values.front() < store::kMaxSlices;
  const bool discrete = whole || 4 * values.size() <= 3 * count ||
                        (values.size() < store::kMaxSlices && even_step(values).has_value());
  return discrete ? DimensionKind::discrete : DimensionKind::continuous;
}

}  // namespace

std::vector<store::Dimension> judge_dimensions(const Schema& schema,
                                               std::span<const std::byte> sample,
                                               const std::map<std::string, DimensionKind>& stated) {
  std::vector<store::Dimension> dimensions;
  for (const std::string& name : schema.dimensions) {
    const Field& field = *schema.find(name);
    const auto found = stated.find(name);
    const DimensionKind kind = field.categorical       ? DimensionKind::categorical
                               : found != stated.end() ? found->second
                                                       : kind_of(field, schema, sample);
    dimensions.push_back({static_cast<std::uint32_t>(&field - schema.fields.data()), kind});
  }
  return dimensions;
}

std::size_t count_slices(const store::LayerManifest& layer, std::span<const std::byte> sample) {
  auto fields = layer.slicing_fields();
  std::erase(fields, track_time(layer.schema));
  std::vector<double> coordinates(fields.size());
  std::set<std::vector<double>> slices;
  for (std::size_t at = 0; at < sample.size(); at += layer.schema.record_size) {
    if (read_slice(fields, &sample[at], coordinates) || at == 0) slices.insert(coordinates);
  }
  return slices.size();
}

}  // namespace lodestream::tiler
