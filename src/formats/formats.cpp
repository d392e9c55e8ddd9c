#include "formats/formats.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "formats/known.hpp"
#include "formats/lines/lines.hpp"
#include "formats/listing.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/opening.hpp"
#include "formats/ply/header.hpp"
#include "formats/splats/splats.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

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

ElementKind kind_of(const fs::path& file, const OpenOptions& options) {
  return common_kind({&file, 1}, options);
}

bool is_of_any_kind(const fs::path& file) {
  return readable_format(file).extension == ".ply" && !kind_held_by(file, {});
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
