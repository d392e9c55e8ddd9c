#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "formats/input.hpp"
#include "lodestream/monitor.hpp"

namespace lodestream::formats {

/// The files of one layer that hold records.
struct MergeList {
  std::vector<std::unique_ptr<Input>> inputs{};
  std::vector<std::uint32_t> numbers{};  ///< each one's `source_file`: its place among all files
  std::size_t file_count = 0;            ///< empty files included
  std::string sequence{};                ///< unless empty, a dimension that also holds that number
};

/// One layer with every field of every input, zero where an input lacks it, and a `source_file`.
/// Positions stay `i32` if all inputs share a grid, and otherwise become `i64` on a common one.
/// @pre There is an input, and the positions of all are `i32`.
[[nodiscard]] std::unique_ptr<Input> merge(MergeList files, FormatHeader header, Monitor& monitor);

}  // namespace lodestream::formats
