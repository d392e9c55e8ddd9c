#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/exporting.hpp"

namespace lodestream::formats::ply {

/// Turns the fields of points, or of the vertices of lines, into the rows of a binary file.
class VertexRows {
 public:
  struct Property {
    ExportColumn source;
    std::string name;
    ScalarType type;
    std::size_t offset;
  };

  /// `schema` is that of `source`, or a start of it. Warns of the text that PLY cannot hold.
  VertexRows(Schema schema, const RecordSource& source, const File& output, Monitor& monitor);

  [[nodiscard]] std::span<const Property> properties() const { return properties_; }
  /// The lines of the header.
  [[nodiscard]] std::string declarations() const;

  /// Appends a row for each of `records`. Calls may run together.
  /// @throws Error for an integer that no type of PLY holds.
  void add(std::span<const std::byte> records, std::size_t record_size, std::string& into) const;

 private:
  const File& output_;
  std::vector<Property> properties_;
  std::size_t row_size_ = 0;
};

}  // namespace lodestream::formats::ply
