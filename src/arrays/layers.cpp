#include "arrays/layers.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "formats/lines/tracks.hpp"
#include "formats/table/dates.hpp"
#include "formats/table/numbers.hpp"
#include "formats/table/roles.hpp"
#include "formats/table/source.hpp"
#include "formats/text.hpp"

namespace lodestream::arrays {
namespace {

constexpr std::size_t kRowsToJudge = 4096;

// The field that has become of the column that the user calls `wanted`.
const Field& field_of_ids(const RowStore& rows, const Schema& schema,
                          const formats::OpenOptions& options, const std::string& wanted) {
  const std::size_t place =
      formats::require_column(formats::Names(rows.columns()), wanted, kName, "--tracks");
  const formats::Roles roles(*rows.table(), options, kRowsToJudge);
  const Field* field = schema.find(roles.columns[place].name);
  if (field == nullptr || field == &schema.position() || field->name == field_names::kColor) {
    fail("{}: column {} is a coordinate or a colour; give --tracks the column of ids", kName,
         formats::excerpt(wanted));
  }
  return *field;
}

}  // namespace

std::unique_ptr<formats::Input> open_points(const Gathered& gathered,
                                            const formats::OpenOptions& options, Monitor& monitor) {
  std::vector<std::unique_ptr<formats::Table>> tables;
  tables.push_back(gathered.rows.table());
  if (!options.tracks.empty())
    tables[0] = formats::with_dates_as_seconds(std::move(tables[0]), options.dimensions);
  auto points = formats::join_tables(std::move(tables), {0}, {options, monitor, 1});
  if (points->schema().stretch == glm::dvec3(1))
    points->set_stretch(formats::measure_stretch(*points, points->crs()));
  if (options.tracks.empty()) return points;
  const auto find = [&](const std::string& wanted) {
    return field_of_ids(gathered.rows, points->schema(), options, wanted);
  };
  return formats::lines::join_tracks(*points, find, options, monitor);
}

std::vector<std::size_t> items_of(std::span<const formats::Column> columns, std::string_view name) {
  std::vector<std::size_t> places;
  const auto add = [&](std::string_view wanted) {
    const auto found = std::ranges::find(columns, wanted, &formats::Column::name);
    if (found != columns.end()) places.push_back(found - columns.begin());
    return found != columns.end();
  };
  while (add(fmt::format("{}_{}", name, places.size()))) {
  }
  if (places.empty()) add(name);
  require_numbers(columns, places);
  return places;
}

void require_numbers(std::span<const formats::Column> columns,
                     std::span<const std::size_t> places) {
  for (const std::size_t place : places) {
    if (columns[place].kind == formats::Column::Kind::number) continue;
    fail("{}: column \"{}\" is text; give it numbers", kName,
         formats::excerpt(columns[place].name));
  }
}

double white_of(const formats::Table& table, std::span<const std::size_t> places,
                double brightest_fraction) {
  const std::vector<formats::Column>& columns = table.about().columns;
  double brightest = 0;
  std::vector<double> values;
  table.sample(kRowsToJudge, [&](const formats::Batch& batch) {
    values.resize(batch.rows);
    for (const std::size_t place : places) {
      cast_cells(batch.columns[place], columns[place].type, batch.rows, values.data());
      for (const double value : values) {
        if (std::isfinite(value)) brightest = std::max(brightest, value);
      }
    }
  });
  const bool floats = !places.empty() && formats::is_float(columns[places.front()].type);
  if (floats && brightest <= brightest_fraction) return 1;
  return brightest > 0xFF ? 0xFFFF : 0xFF;
}

}  // namespace lodestream::arrays
