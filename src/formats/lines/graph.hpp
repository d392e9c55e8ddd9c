// Files that list vertices and the edges between them. Each is read whole.
#pragma once

#include <array>

#include "formats/formats.hpp"
#include "formats/input.hpp"
#include "formats/lines/spool.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats::lines {

/// One file's vertices and edges.
struct Graph {
  /// Fails unless so many vertices and edges fit in `memory`.
  void require_room(std::uint64_t vertex_count, std::uint64_t edge_count) const;
  [[nodiscard]] std::size_t vertex_count() const { return vertices.size() / columns.size(); }

  std::filesystem::path path;
  std::uint64_t memory = 0;
  /// Of vertices, with x, y and z first. Colours are called red, green and blue.
  std::vector<Column> columns{};
  /// Of edges. Each holds at both ends, in place of any column of vertices of the same name.
  std::vector<Column> edge_columns{};
  /// The columns that the file says are dimensions.
  std::vector<std::string> dimensions{};
  Axis up = Axis::z;

  /// Row by row.
  std::vector<double> vertices{};
  std::vector<double> edge_values{};
  std::vector<std::array<std::uint32_t, 2>> edges{};
};

/// `describe` cheaply fills in the columns of a graph, and `read` then the rest.
struct GraphFormat {
  void (*describe)(Graph&);
  void (*read)(Graph&, const Monitor&);
};

[[nodiscard]] GraphFormat swc_format();
[[nodiscard]] GraphFormat obj_format();
[[nodiscard]] GraphFormat ply_format();

/// One layer with the edges of all `files`, and every column that any of them has.
[[nodiscard]] std::unique_ptr<Input> open_graphs(std::span<const std::filesystem::path> files,
                                                 const OpenOptions& options, Monitor& monitor);

/// One layer with the edges of `count` graphs like `pattern`, each of which `read` fills in. A
/// column of text holds the numbers of its labels, which the caller gives to the result.
[[nodiscard]] std::unique_ptr<Spool> join_graphs(
    const Graph& pattern, std::size_t count, const std::function<void(std::size_t, Graph&)>& read,
    const OpenOptions& options, const Monitor& monitor);

}  // namespace lodestream::formats::lines
