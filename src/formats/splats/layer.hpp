#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/input.hpp"
#include "formats/splats/splat_file.hpp"

namespace lodestream::formats::splats {

struct NumberedFile {
  std::unique_ptr<SplatFile> file;
  std::uint32_t number = 0;  ///< its place among all files, empty ones included
};

/// One layer with the highest degree of any file, and the axes of the first. Unless `sequence` is
/// empty, it names a dimension that holds each file's number.
/// @pre There is a file, and none is empty.
[[nodiscard]] std::unique_ptr<Input> join(std::vector<NumberedFile> files,
                                          const std::string& sequence);

}  // namespace lodestream::formats::splats
