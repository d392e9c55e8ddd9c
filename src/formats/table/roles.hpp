#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/formats.hpp"
#include "formats/table/names.hpp"
#include "formats/table/survey.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats {

/// What the columns of one table stand for.
struct Roles {
  /// Looks at about `rows` rows. Throws `Error` if there is no telling where the position is.
  Roles(const Table& table, const OpenOptions& options, std::size_t rows);

  /// All have names, without units, that differ by more than case.
  std::vector<Column> columns;
  std::vector<Survey> surveys;
  std::vector<bool> unnamed;
  Places position;
  std::vector<std::string> axis_names;
  bool degrees = false;
  Places color;
  Places dimensions;
  /// The column that is a dimension although the user did not ask for it.
  std::optional<std::size_t> time;
};

/// The column that the user's `wanted` names, or an error that lists them all and names `flag`.
[[nodiscard]] std::size_t require_column(const Names& names, const std::string& wanted,
                                         const std::filesystem::path& path, std::string_view flag);

}  // namespace lodestream::formats
