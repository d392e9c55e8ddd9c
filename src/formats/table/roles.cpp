#include "formats/table/roles.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/fail.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

bool has(const Places& places, std::size_t place) {
  return std::ranges::find(places, place) != places.end();
}

Names::Position choose_position(const Names& names, const Table::Description& about,
                                const std::vector<std::string>& wanted) {
  Names::Position obvious = names.position();
  if (wanted.empty()) {
    if (obvious.places.empty()) obvious.places = names.find_list(about.geometry);
    if (!obvious.places.empty()) return obvious;
    fail(
        "{}: cannot tell which columns are the position; choose with --columns X,Y,Z.\n"
        "The columns are {}",
        about.path.string(), names.listing());
  }
  Places places = wanted.size() == 1 ? names.find_list(wanted.front()) : Places{};
  if (places.empty()) {
    for (const std::string& name : wanted) {
      places.push_back(require_column(names, name, about.path, "--columns"));
    }
  }
  if (places.size() < 2 || places.size() > 3 ||
      std::set(places.begin(), places.end()).size() != places.size()) {
    fail<UsageError>("--columns takes two or three different columns, such as x,y,z");
  }
  const bool degrees =
      obvious.degrees && places[0] == obvious.places[0] && places[1] == obvious.places[1];
  return {places, degrees};
}

/// Takes the units off the names, unless only they tell two columns apart, and fills in the gaps.
void tidy_names(std::vector<Column>& columns) {
  std::unordered_map<std::string, int> uses;
  for (const Column& column : columns) ++uses[lower_case(Heading(column.name).name)];
  UniqueNames names;
  for (std::size_t number = 1; Column& column : columns) {
    Heading heading(column.name);
    if (!heading.unit.empty() && uses[lower_case(heading.name)] == 1) {
      column.name = std::move(heading.name);
      column.unit = std::move(heading.unit);
    }
    column.name = names.claim(column.name.empty() ? fmt::format("column_{}", number) : column.name);
    ++number;
  }
}

}  // namespace

std::size_t require_column(const Names& names, const std::string& wanted,
                           const std::filesystem::path& path, std::string_view flag) {
  const auto place = names.find(wanted);
  if (!place) {
    fail("{}: has no column \"{}\"; give {} a name, or a number from 1.\nThe columns are {}",
         path.string(), excerpt(wanted), flag, names.listing());
  }
  return *place;
}

Roles::Roles(const Table& table, const OpenOptions& options, std::size_t rows)
    : columns(table.about().columns), surveys(survey(table, rows)) {
  const Table::Description& about = table.about();
  if (std::ranges::all_of(columns, &std::string::empty, &Column::name)) {
    if (options.columns.empty()) {
      guess_names(columns, surveys, about.order);
    } else if (options.columns == std::vector<std::string>{"1", "2", "3"}) {
      guess_names(columns, surveys, std::max(about.order, Table::Order::xyz_first));
    }
  }
  for (const Column& column : columns) unnamed.push_back(column.name.empty());

  const Names names(columns);
  const Names::Position chosen = choose_position(names, about, options.columns);
  position = chosen.places;
  degrees = chosen.degrees;
  for (const std::string& name : options.dimensions) {
    const std::size_t place = require_column(names, name, about.path, "--dim");
    if (has(position, place)) {
      fail("{}: \"{}\" is part of the position; leave out --dim, or choose others with --columns",
           about.path.string(), excerpt(name));
    }
    if (!has(dimensions, place)) dimensions.push_back(place);
  }
  // The files of a sequence are its steps, whatever clock they carry inside.
  if (options.sequence.empty() &&
      std::ranges::none_of(dimensions, [&](std::size_t place) { return names.is_time(place); })) {
    time = names.time(position);
    if (time && columns[*time].kind != Column::Kind::number &&
        surveys[*time].numbers + surveys[*time].texts == 0) {
      time.reset();
    }
  }
  color = names.color();
  if (std::ranges::any_of(color, [&](std::size_t place) {
        return has(position, place) || has(dimensions, place) ||
               columns[place].kind == Column::Kind::text ||
               surveys[place].texts > surveys[place].numbers;
      })) {
    color.clear();
  }

  tidy_names(columns);
  for (std::size_t axis = 0; const std::size_t place : position) {
    const Column& column = columns[place];
    const std::string lower = lower_case(column.name);
    if (unnamed[place] || !column.list.empty()) {
      axis_names.emplace_back(1, "xyz"[axis]);
    } else {
      axis_names.push_back(lower == "x" || lower == "y" || lower == "z" ? lower : column.name);
    }
    ++axis;
  }
}

}  // namespace lodestream::formats
