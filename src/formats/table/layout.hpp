#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/crs.hpp"
#include "formats/table/context.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats {

/// Where one column of one table goes.
struct Route {
  enum class Role : std::uint8_t {
    key,        ///< a coordinate or a dimension, without which a row is dropped
    attribute,  ///< a colour channel too
    nothing,    ///< it has no name and is expected to be empty
  };

  std::size_t column = 0;
  Role role = Role::attribute;
  std::size_t field = 0;
  std::uint32_t component = 0;
  /// What `OpenOptions::surprises` calls the column.
  std::string surprise_name{};
  /// Whether a word in it makes it a column of text, rather than an error.
  bool may_be_text = false;
};

/// How the columns of some tables become the fields of one layer.
struct Layout {
  Schema schema;
  Crs crs;
  std::vector<std::vector<Route>> routes;  ///< for each table; keys come first
};

/// Looks at a sample of each table, and gives every column its meaning and its type.
[[nodiscard]] Layout lay_out(std::span<const std::unique_ptr<Table>> tables,
                             const Context& context);

}  // namespace lodestream::formats
