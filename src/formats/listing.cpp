// Which files the paths that users give stand for.

#include "formats/listing.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/natural_order.hpp"
#include "formats/known.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/ply/header.hpp"
#include "formats/splats/splats.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

/// Data come with notes and indexes beside them, so of what a folder holds only the likeliest
/// kind counts: point formats, or else other geometry, or else tables, or else other text.
/// Splats in other formats count as much as splats in PLY.
void keep_likeliest(std::vector<fs::path>& files) {
  const auto is_splats = [](const fs::path& file) {
    return find_format(file)->kind == ElementKind::splats;
  };
  const bool splats_first =
      std::ranges::any_of(files, is_splats) && std::ranges::any_of(files, [](const fs::path& file) {
        return find_format(file)->extension == ".ply" &&
               splats::holds_splats(ply::read_header(File::open(file)));
      });
  const auto rank = [&](const fs::path& file) {
    if (splats_first && is_splats(file)) return 0;
    const std::string_view extension = find_format(file)->extension;
    if (extension == ".txt" || extension == ".asc" || extension == ".dat") return 3;
    if (extension == ".csv" || extension == ".tsv") return 2;
    return find_format(file)->kind != ElementKind::points ? 1 : 0;
  };
  const int best = rank(*std::ranges::min_element(files, {}, rank));
  std::erase_if(files, [&](const fs::path& file) { return rank(file) != best; });
}

/// Hidden files and folders are passed over: `._tile.las`, which macOS leaves, is no LAS file.
std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (fs::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
      if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->path().filename() == "lod-meta.json") {
        fail("{}: holds one scene at several levels of detail; name only the finest, {}/0_*",
             folder.string(), entry->path().parent_path().string());
      } else if (find_format(entry->path()) != nullptr && !entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot list all that is in the folder: {}", folder.string(), error.code().message());
  }
  if (files.empty()) {
    fail("{}: no file in this folder ends in {}", folder.string(), extensions());
  }
  keep_likeliest(files);
  sort_naturally(files);
  return files;
}

struct stat status_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) fail_system(path, "open");
  return status;
}

}  // namespace

void sort_naturally(std::vector<fs::path>& files) {
  std::ranges::sort(files, natural_less,
                    [](const fs::path& file) -> std::string_view { return file.native(); });
}

std::vector<fs::path> list_inputs(std::span<const fs::path> inputs) {
  std::vector<fs::path> files;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const fs::path& input : inputs) {
    const bool folder = S_ISDIR(status_of(input).st_mode);
    for (fs::path& file : folder ? list_folder(input) : std::vector{input}) {
      const struct stat status = status_of(file);
      if (seen.emplace(status.st_dev, status.st_ino).second) files.push_back(std::move(file));
    }
  }
  return files;
}

std::vector<fs::path> files_read_with(const fs::path& file) {
  if (splats::is_sog_index(file)) return splats::companions(file);
  return mesh::companions(file);
}

}  // namespace lodestream::formats
