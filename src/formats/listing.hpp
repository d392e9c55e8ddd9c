#pragma once

#include <filesystem>
#include <vector>

namespace lodestream::formats {

/// So that `tile9` comes before `tile10`.
void sort_naturally(std::vector<std::filesystem::path>& files);

}  // namespace lodestream::formats
