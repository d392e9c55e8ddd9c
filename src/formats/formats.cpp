#include "formats/formats.hpp"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "base/natural_order.hpp"
#include "formats/dimensions.hpp"
#include "formats/las/las.hpp"
#include "formats/lines/lines.hpp"
#include "formats/merge.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/opening.hpp"
#include "formats/ply/header.hpp"
#include "formats/splats/splats.hpp"
#include "formats/table/dates.hpp"
#include "formats/table/source.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view extension;
  /// Null for LAS, whose records are used as they are, and for what holds no points.
  std::unique_ptr<Table> (*open_table)(const fs::path&, Context&) = nullptr;
  /// Null where the format cannot be written.
  void (*write)(const RecordSource&, const File&, Workers&, Monitor&) = nullptr;
  /// PLY and OBJ files are judged by what they hold.
  ElementKind kind = ElementKind::points;
};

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

/// The format that the extension of `path` names, or null.
const Format* find_format(const fs::path& path) {
  const std::string extension =
      splats::is_sog_index(path) ? ".sog" : lower_case(path.extension().string());
  const auto* format = std::ranges::find(kFormats, extension, &Format::extension);
  return format != kFormats.end() ? format : nullptr;
}

std::string extensions(bool writable_only = false) {
  std::vector<std::string_view> found;
  for (const Format& format : kFormats) {
    if (!writable_only || format.write != nullptr) found.push_back(format.extension);
  }
  return fmt::format("{}", fmt::join(found, ", "));
}

const Format& readable_format(const fs::path& path) {
  const Format* format = find_format(path);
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

void sort_naturally(std::vector<fs::path>& files) {
  std::ranges::sort(files, natural_less,
                    [](const fs::path& file) -> std::string_view { return file.native(); });
}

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

/// Nothing for a PLY or OBJ file without any element, which goes with files of every kind.
std::optional<ElementKind> kind_held_by(const fs::path& file, const OpenOptions& options) {
  const Format& format = readable_format(file);
  if (!options.tracks.empty()) return ElementKind::lines;
  if (options.kind) return options.kind;
  if (format.extension == ".obj") return mesh::kind_of_obj(file);
  if (format.extension != ".ply") return format.kind;
  const ply::Header header = ply::read_header(File::open(file));
  if (splats::holds_splats(header)) return ElementKind::splats;
  if (!options.columns.empty()) return ElementKind::points;
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(header.elements, [&](const ply::Element& element) {
      return element.name == name && element.count > 0;
    });
  };
  if (has("face") || has("tristrips")) return ElementKind::mesh;
  if (has("edge")) return ElementKind::lines;
  return has("vertex") ? std::optional(ElementKind::points) : std::nullopt;
}

ElementKind common_kind(std::span<const fs::path> files, const OpenOptions& options) {
  const fs::path* first = nullptr;
  ElementKind kind = ElementKind::points;
  for (const fs::path& file : files) {
    const auto own = kind_held_by(file, options);
    if (!own) continue;
    if (first != nullptr && *own != kind) {
      fail("{} holds {} and {} holds {}; build them apart, and render both", first->string(),
           kElementKindNames[static_cast<int>(kind)], file.string(),
           kElementKindNames[static_cast<int>(*own)]);
    }
    if (first == nullptr) first = &file;
    kind = *own;
  }
  return kind;
}

/// How each `ElementKind` is read, and written as PLY.
struct Kind {
  std::unique_ptr<Input> (*open)(std::span<const fs::path>, const OpenOptions&, Monitor&);
  void (*write_ply)(const RecordSource&, const File&, Workers&, Monitor&);
};

constexpr std::array kKinds{Kind{open_points, write_ply}, Kind{splats::open, splats::write_ply},
                            Kind{lines::open, lines::write_ply}, Kind{mesh::open, mesh::write_ply}};

/// Passes everything on, but no warning twice.
class FirstWarnings final : public Monitor {
 public:
  explicit FirstWarnings(Monitor& monitor) : monitor_(monitor) {}

  void progress(std::string_view stage, std::uint64_t done, std::uint64_t total) override {
    monitor_.progress(stage, done, total);
  }
  /// Files are opened, and warned of, by one thread.
  void warn(std::string_view message) override {
    if (given_.emplace(message).second) monitor_.warn(message);
  }
  [[nodiscard]] bool cancelled() const override { return monitor_.cancelled(); }

 private:
  Monitor& monitor_;
  std::set<std::string> given_;
};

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

ElementKind kind_of(const fs::path& file, const OpenOptions& options) {
  return common_kind({&file, 1}, options);
}

std::unique_ptr<RecordSource> open(std::span<const fs::path> files, const OpenOptions& options,
                                   Monitor& monitor) {
  if (files.empty()) fail<UsageError>("no input file; name one at least");
  for (const auto name : {field_names::kPosition, field_names::kColor, field_names::kRadius,
                          field_names::kSourceFile}) {
    if (lower_case(options.sequence) == name) {
      fail<UsageError>("--sequence cannot be called {}; choose another name", name);
    }
  }
  const ElementKind kind = common_kind(files, options);
  std::vector<fs::path> ordered(files.begin(), files.end());
  if (!options.sequence.empty()) sort_naturally(ordered);
  return kKinds[static_cast<std::size_t>(kind)].open(ordered, options, monitor);
}

void read_with(std::span<const fs::path> files, OpenOptions options, Monitor& monitor,
               const std::function<void(const RecordSource&)>& use) {
  read_with([&](const OpenOptions& now, Monitor& once) { return open(files, now, once); },
            std::move(options), monitor, use);
}

void read_with(
    const std::function<std::unique_ptr<RecordSource>(const OpenOptions&, Monitor&)>& opener,
    OpenOptions options, Monitor& monitor, const std::function<void(const RecordSource&)>& use) {
  FirstWarnings once(monitor);
  for (;;) {
    try {
      use(*opener(options, once));
      return;
    } catch (const Surprised& error) {
      // The second time makes the column text, so a third would be the same again.
      if (std::ranges::count(options.surprises, error.surprise) == 2) throw;
      options.surprises.push_back(error.surprise);
    }
  }
}

void require_writable_format(const fs::path& path) {
  writable_format(path);
}

void write(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Format& format = writable_format(output.path());
  const auto kind = static_cast<std::size_t>(source.schema().kind);
  if (format.extension == ".ply") return kKinds[kind].write_ply(source, output, workers, monitor);
  if (source.schema().kind != ElementKind::points) {
    fail("{}: this format holds only points; export {} to a .ply file", output.path().string(),
         kElementKindNames[kind]);
  }
  format.write(source, output, workers, monitor);
}

}  // namespace lodestream::formats
