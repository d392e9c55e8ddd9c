#include "formats/known.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "formats/las/las.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/splats/splats.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFormats{
    Format{".las", nullptr, las::write_las},
    Format{".laz", nullptr, las::write_laz},
    Format{".ply", open_ply, write_ply},
    Format{".pcd", open_pcd},
    Format{".npy", open_npy},
    Format{".parquet", open_parquet},
    Format{".pq", open_parquet},
    Format{".geoparquet", open_parquet},
    Format{".csv", open_text, write_csv},
    Format{".tsv", open_text},
    Format{".xyz", open_text},
    Format{".xyzn", open_text},
    Format{".xyzrgb", open_text},
    Format{".pts", open_text},
    Format{".txt", open_text},
    Format{".asc", open_text},
    Format{".dat", open_text},
    Format{.extension = ".splat", .kind = ElementKind::splats},
    Format{.extension = ".spz", .kind = ElementKind::splats},
    Format{.extension = ".sog", .kind = ElementKind::splats},
    Format{.extension = ".swc", .kind = ElementKind::lines},
    Format{.extension = ".obj", .open_table = mesh::open_obj_points, .kind = ElementKind::mesh},
    Format{.extension = ".stl", .kind = ElementKind::mesh},
    Format{.extension = ".gltf", .kind = ElementKind::mesh},
    Format{.extension = ".glb", .kind = ElementKind::mesh},
};

}  // namespace

const Format* find_format(const fs::path& path) {
  const std::string extension =
      splats::is_sog_index(path) ? ".sog" : lower_case(path.extension().string());
  const auto* format = std::ranges::find(kFormats, extension, &Format::extension);
  return format != kFormats.end() ? format : nullptr;
}

std::string extensions(bool writable_only) {
  std::vector<std::string_view> found;
  for (const Format& format : kFormats) {
    if (!writable_only || format.write != nullptr) found.push_back(format.extension);
  }
  return fmt::format("{}", fmt::join(found, ", "));
}

const Format& readable_format(const fs::path& path) {
  const Format* format = find_format(path);
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods") {
    fail("{}: spreadsheets are not read; save the sheet as CSV in UTF-8", path.string());
  }
  if (format == nullptr) {
    fail("{}: not a known kind of file; inputs end in {}", path.string(), extensions());
  }
  return *format;
}

const Format& writable_format(const fs::path& path) {
  const Format* format = find_format(path);
  if (format == nullptr || format->write == nullptr) {
    fail<UsageError>("{}: cannot write this kind of file; end the name in one of {}", path.string(),
                     extensions(true));
  }
  return *format;
}

}  // namespace lodestream::formats
