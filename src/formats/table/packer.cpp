#include "formats/table/packer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string>

#include "base/fail.hpp"
#include "formats/dimensions.hpp"
#include "formats/field_copier.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {

Packer::Packer(const Schema& schema, const Table& table, std::span<const Route> routes,
               std::span<const std::unique_ptr<Labels>> labels, std::string_view sequence,
               std::uint32_t number)
    : schema_(schema),
      about_(table.about()),
      routes_(routes),
      labels_(labels),
      from_text_(std::ranges::count(about_.columns, Column::Kind::unknown, &Column::kind) > 0),
      blank_(schema.record_size) {
  std::vector<std::uint32_t> filled(schema.fields.size());
  for (const Route& route : routes) {
    if (route.role == Route::Role::nothing) continue;
    filled[route.field] += holds_text(route) ? schema.fields[route.field].components : 1;
  }
  for (std::size_t index = 0; const Field& field : schema.fields) {
    const std::size_t size = size_of(field.type);
    const std::uint32_t done = filled[index];
    if (field.name == field_names::kColor && done > 0) color_ = &field;
    if (done < field.components) {
      gaps_.push_back({field.offset + (done * size), (field.components - done) * size});
      std::byte* value = &blank_[field.offset];
      if (field.name == field_names::kSourceFile || field.name == sequence) {
        store(value, number);
      } else if (field.categorical) {
        const auto label = Labels::Reader(*labels[index]).number_of("");
        if (!label) {
          throw Surprised(
              fmt::format("{}: {} has too many different texts", about_.path.string(), field.name),
              {field.name, "", true});
        }
        store(value, *label);
      } else if (field.components == 1) {
        visit(field.type, [&]<class T>(T) { store(value, std::numeric_limits<T>::quiet_NaN()); });
      }
    }
    ++index;
  }
}

std::size_t Packer::pack(const Batch& batch, std::size_t first, std::size_t count,
                         std::byte* into) {
  const Rows rows{batch, first, count, into};
  usable_.assign(count, 1);
  put_constants(rows);
  put_copies(rows);
  bool some_unusable = false;
  for (const Route& route : routes_) {
    if (route.role != Route::Role::key || holds_text(route)) continue;
    if (route.field == 0 && on_grid()) {
      some_unusable |= put_on_grid(route, rows);
    } else {
      put_numbers(route, rows);
    }
  }
  some_unusable |= mark_unusable(schema_, into, usable_);
  for (const Route& route : routes_) {
    if (holds_text(route)) {
      put_texts(route, rows);
    } else if (route.role != Route::Role::key) {
      put_numbers(route, rows);
    }
  }
  if (some_unusable) {
    for (std::size_t row = 0; row < count; ++row) {
      if (usable_[row] == 0 && !is_empty(rows, row)) ++dropped_;
    }
    count = keep_usable(schema_.record_size, into, usable_);
  }
  if (color_ != nullptr) note_colors(into, count);
  return count;
}

Cells Packer::cells_of(const Route& route, const Rows& rows) const {
  const Cells& all = rows.batch.columns[route.column];
  if (all.texts != nullptr) return {.texts = all.texts + rows.first};
  return {all.numbers + (rows.first * all.stride), all.stride};
}

bool Packer::holds_text(const Route& route) const {
  const Field& field = schema_.fields[route.field];
  return route.role == Route::Role::nothing || field.categorical || field.unit == kTextUnit;
}

bool Packer::is_copy(const Route& route, const Rows& rows) const {
  return rows.batch.columns[route.column].texts == nullptr && !holds_text(route) &&
         about_.columns[route.column].type == schema_.fields[route.field].type &&
         !(route.field == 0 && on_grid());
}

std::size_t Packer::offset_of(const Route& route) const {
  const Field& field = schema_.fields[route.field];
  return field.offset + (route.component * size_of(field.type));
}

void Packer::put_constants(const Rows& rows) const {
  for (const Gap gap : gaps_) {
    copy_strided(&blank_[gap.offset], 0, rows.records + gap.offset, schema_.record_size, gap.size,
                 rows.count);
  }
}

// Columns that are neighbours both in their rows and in the records move together.
void Packer::put_copies(const Rows& rows) const {
  Cells from;
  std::size_t offset = 0;
  std::size_t size = 0;
  const auto flush = [&] {
    if (size == 0) return;
    copy_strided(from.numbers, from.stride, rows.records + offset, schema_.record_size, size,
                 rows.count);
  };
  for (const Route& route : routes_) {
    if (!is_copy(route, rows)) continue;
    const Cells cells = cells_of(route, rows);
    if (size == 0 || cells.numbers != from.numbers + size || cells.stride != from.stride ||
        offset_of(route) != offset + size) {
      flush();
      from = cells;
      offset = offset_of(route);
      size = 0;
    }
    size += size_of(schema_.fields[route.field].type);
  }
  flush();
}

void Packer::put_numbers(const Route& route, const Rows& rows) const {
  if (is_copy(route, rows)) return;
  const Field& field = schema_.fields[route.field];
  const Column& column = about_.columns[route.column];
  const std::size_t stride = schema_.record_size;
  for (std::size_t row = 0; row < rows.count; ++row) {
    const Rows rest{rows.batch, rows.first + row, rows.count - row, rows.records + (row * stride)};
    const NumberSink sink{rest.records + offset_of(route), stride, field.type};
    row += convert(cells_of(route, rest), column.type, about_.decimal_mark, rest.count, sink);
    if (row == rows.count) return;
    const std::string cell = cell_text(cells_of(route, rows), column.type, row);
    if (is_missing(cell) && (usable_[row] == 0 || is_empty(rows, row))) continue;
    const bool number = is_missing(cell) || parse_number(cell, about_.decimal_mark);
    const bool guessed = column.kind == Column::Kind::unknown || &field == color_;
    refuse(route, rows, row, number ? "does not fit the column's type" : "is not a number",
           guessed && (route.may_be_text || (number && !is_float(field.type))));
  }
}

bool Packer::on_grid() const {
  return from_text_ && schema_.position().type == ScalarType::i32;
}

bool Packer::put_on_grid(const Route& route, const Rows& rows) {
  coordinates_.resize(rows.count);
  const NumberSink sink{reinterpret_cast<std::byte*>(coordinates_.data()), sizeof(double),
                        ScalarType::f64};
  const std::size_t done =
      convert(cells_of(route, rows), ScalarType::f64, about_.decimal_mark, rows.count, sink);
  if (done < rows.count) refuse(route, rows, done, "is not a number", false);
  const auto axis = static_cast<int>(route.component);
  const double steps = std::round(1 / schema_.scale[axis]);
  const double origin = schema_.origin[axis] * steps;
  bool found = false;
  for (std::size_t row = 0; row < rows.count; ++row) {
    const double value = coordinates_[row];
    const double whole = std::rint(value * steps);
    if (whole / steps == value && std::abs(whole - origin) < 0x1p31) [[likely]] {
      store(rows.records + (row * schema_.record_size) + (axis * sizeof(std::int32_t)),
            static_cast<std::int32_t>(whole - origin));
    } else if (std::isfinite(value)) {
      refuse(route, rows, row, "is off the grid of the other rows", true);
    } else {
      usable_[row] = 0;
      found = true;
    }
  }
  return found;
}

void Packer::put_texts(const Route& route, const Rows& rows) const {
  const Field& field = schema_.fields[route.field];
  const Column& column = about_.columns[route.column];
  const Cells cells = cells_of(route, rows);
  std::optional<Labels::Reader> labels;
  if (field.categorical) labels.emplace(*labels_[route.field]);
  std::string number_as_text;
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (usable_[row] == 0) continue;
    if (cells.texts == nullptr) number_as_text = cell_text(cells, column.type, row);
    std::string_view text = cells.texts != nullptr ? cells.texts[row] : number_as_text;
    if (text.starts_with('\'') && column.kind == Column::Kind::unknown && is_formula(text)) {
      text.remove_prefix(1);
    }
    std::byte* value = rows.records + (row * schema_.record_size) + field.offset;
    if (route.role == Route::Role::nothing) {
      if (!text.empty()) refuse(route, rows, row, "is in a column that seemed empty", true);
    } else if (const auto label = labels ? labels->number_of(text) : std::nullopt) {
      store(value, *label);
    } else if (!is_utf8(text)) {
      refuse(route, rows, row, "is not UTF-8", false);
    } else if (labels) {
      refuse(route, rows, row, "is one different text too many for a dimension",
             route.role != Route::Role::key, true);
    } else if (text.size() > field.components) {
      refuse(route, rows, row, "is longer than the texts before it", true, true);
    } else {
      std::memset(value, 0, field.components);
      std::ranges::copy(std::as_bytes(std::span(text)), value);
    }
  }
}

void Packer::note_colors(const std::byte* records, std::size_t count) {
  // Only the step that the highest value reaches matters: 0, 1, 255 or more.
  if (brightest_ > (color_->type == ScalarType::u8 ? 0 : 0xFF)) return;
  visit(color_->type, [&]<class T>(T most) {
    for (std::size_t index = 0; index < count; ++index) {
      const auto channels =
          load<std::array<T, 3>>(records + (index * schema_.record_size) + color_->offset);
      for (const T channel : channels) most = std::max(most, channel);
    }
    brightest_ = std::max(brightest_, static_cast<double>(most));
  });
}

bool Packer::is_empty(const Rows& rows, std::size_t row) const {
  // Dates have been made numbers by now.
  return from_text_ && std::ranges::all_of(rows.batch.columns, [&](const Cells& cells) {
           return cells.texts == nullptr || cells.texts[rows.first + row].empty();
         });
}

void Packer::refuse(const Route& route, const Rows& rows, std::size_t row, std::string_view problem,
                    bool may_retry, bool too_varied) const {
  const Column& column = about_.columns[route.column];
  const std::string cell = cell_text(cells_of(route, rows), column.type, row);

  const char* way_out = "correct it";
  if (too_varied) way_out = "leave out --dim, or rename the column";
  if (has_number_marks(cell) && !too_varied)
    way_out = "use one decimal mark, and none between thousands";
  if (!is_utf8(cell)) way_out = "save the file as UTF-8";
  const std::string message = fmt::format(
      "{}: {}, column {}: \"{}\" {}; {}", about_.path.string(), rows.batch.locate(rows.first + row),
      column.name.empty() ? fmt::to_string(route.column + 1) : excerpt(column.name), excerpt(cell),
      problem, way_out);
  if (!may_retry) throw Error(message);
  throw Surprised(message, {route.surprise_name, cell, too_varied});
}

}  // namespace lodestream::formats
