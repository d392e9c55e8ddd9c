#include "formats/table/table.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace lodestream::formats {

void add_columns(std::vector<Column>& columns, const Column& list, std::size_t length) {
  // One column past the limit is enough to have the table refused.
  for (std::size_t item = 0; item < length && columns.size() <= kMaxColumns; ++item) {
    Column& column = columns.emplace_back(list);
    if (length == 1 || list.name.empty()) continue;
    column.name = fmt::format("{}_{}", list.name, item);
    column.list = list.name;
  }
}

std::size_t batch_rows(std::size_t columns) {
  return std::clamp<std::size_t>(16'384 / std::max<std::size_t>(columns, 1), 16, 2048);
}

Table::Table(Description about) : about_(std::move(about)) {
  if (about_.columns.size() > kMaxColumns) {
    fail("{}: has more than {} columns; save it with fewer", about_.path.string(), kMaxColumns);
  }
}

}  // namespace lodestream::formats
