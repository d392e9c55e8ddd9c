// Files of points as one layer: LAS files are merged, and all others joined as tables.

#include <utility>

#include "base/fail.hpp"
#include "formats/dimensions.hpp"
#include "formats/known.hpp"
#include "formats/las/las.hpp"
#include "formats/merge.hpp"
#include "formats/opening.hpp"
#include "formats/table/dates.hpp"
#include "formats/table/source.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Input> open_las(std::span<const fs::path> files, const OpenOptions& options,
                                Monitor& monitor) {
  if (!options.columns.empty()) {
    fail<UsageError>("{}: LAS files have their own coordinates; leave out --columns",
                     files.front().string());
  }
  MergeList list{.file_count = files.size(), .sequence = options.sequence};
  list.numbers = open_each(files, ElementKind::points, monitor, [&](const fs::path& file) {
    auto input = las::open(file, monitor);
    if (input->count() == 0) return false;
    list.inputs.push_back(std::move(input));
    return true;
  });
  std::unique_ptr<Input> layer;
  if (files.size() == 1 && options.sequence.empty()) {
    layer = std::move(list.inputs.front());
  } else {
    FormatHeader header = las::merge_headers(list.inputs, monitor);
    layer = merge(std::move(list), std::move(header), monitor);
  }
  if (!options.dimensions.empty()) layer = with_dimensions(std::move(layer), options.dimensions);
  return layer;
}

std::unique_ptr<Input> open_tables(std::span<const fs::path> files, const OpenOptions& options,
                                   Monitor& monitor) {
  Context context{options, monitor, files.size()};
  std::vector<std::unique_ptr<Table>> tables;
  auto numbers = open_each(files, ElementKind::points, monitor, [&](const fs::path& file) {
    auto table = readable_format(file).open_table(file, context);
    if (table->about().rows == 0) return false;
    if (!options.tracks.empty())
      table = with_dates_as_seconds(std::move(table), options.dimensions);
    tables.push_back(std::move(table));
    return true;
  });
  return join_tables(std::move(tables), std::move(numbers), context);
}

}  // namespace

std::unique_ptr<Input> open_points(std::span<const fs::path> files, const OpenOptions& options,
                                   Monitor& monitor) {
  const bool is_las = readable_format(files.front()).open_table == nullptr;
  for (const fs::path& file : files) {
    const Format& format = readable_format(file);
    if (format.kind != ElementKind::points && !options.tracks.empty()) {
      fail<UsageError>("{}: is not a table; leave out --tracks", file.string());
    }
    if (format.kind != ElementKind::points && format.open_table == nullptr) {
      fail("{}: cannot be read as points; leave out --kind", file.string());
    }
    if ((format.open_table == nullptr) != is_las) {
      fail("{} and {} are of different formats; build them apart", files.front().string(),
           file.string());
    }
  }
  auto layer = (is_las ? open_las : open_tables)(files, options, monitor);
  if (layer->schema().stretch == glm::dvec3(1)) {
    layer->set_stretch(measure_stretch(*layer, layer->crs()));
  }
  return layer;
}

}  // namespace lodestream::formats
