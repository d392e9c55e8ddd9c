#pragma once

// The table of formats, by the endings of their names.

#include "formats/formats.hpp"
#include "formats/tables.hpp"

namespace lodestream::formats {

struct Format {
  std::string_view extension;
  /// Null for LAS, whose records are used as they are, and for what holds no points.
  std::unique_ptr<Table> (*open_table)(const std::filesystem::path&, Context&) = nullptr;
  /// Null where the format cannot be written.
  void (*write)(const RecordSource&, const File&, Workers&, Monitor&) = nullptr;
  /// PLY and OBJ files are judged by what they hold.
  ElementKind kind = ElementKind::points;
};

/// The format that the extension of `path` names, or null.
[[nodiscard]] const Format* find_format(const std::filesystem::path& path);
/// These throw instead, and name the extensions that would do.
const Format& readable_format(const std::filesystem::path& path);
const Format& writable_format(const std::filesystem::path& path);

/// With commas between.
[[nodiscard]] std::string extensions(bool writable_only = false);

}  // namespace lodestream::formats
