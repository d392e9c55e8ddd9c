#include "formats/mesh/mesh.hpp"

#include "formats/mesh/layer.hpp"
#include "formats/mesh/obj_text.hpp"
#include "formats/opening.hpp"

namespace lodestream::formats::mesh {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view extension;
  Model (*read)(const Reading&);
  std::vector<std::string> (*names)(const fs::path&);
};

constexpr std::array kFormats{
    Format{".ply", read_ply, names_in_ply}, Format{".obj", read_obj, names_in_obj},
    Format{".stl", read_stl, nullptr}, Format{".gltf", read_gltf, names_in_gltf},
    Format{".glb", read_gltf, names_in_gltf}};

const Format* format_of(const fs::path& file) {
  const auto* format =
      std::ranges::find(kFormats, lower_case(file.extension().string()), &Format::extension);
  return format != kFormats.end() ? format : nullptr;
}

}  // namespace

std::optional<ElementKind> kind_of_obj(const fs::path& file) {
  const File text = File::open(file);
  obj::Lines lines(text);
  std::optional<ElementKind> kind;
  while (auto line = lines.next_statement()) {
    const std::string_view keyword = obj::take_word(*line);
    if (keyword == "f") return ElementKind::mesh;
    if (keyword == "l") kind = ElementKind::lines;
    if (keyword == "v" && !kind) kind = ElementKind::points;
  }
  return kind;
}

std::vector<fs::path> companions(const fs::path& file) {
  const Format* format = format_of(file);
  std::vector<fs::path> files;
  if (format == nullptr || format->names == nullptr) return files;
  Listings listings;
  for (const std::string& name : format->names(file)) {
    if (auto place = seek(file, name, listings)) files.push_back(std::move(*place));
  }
  return files;
}

std::unique_ptr<Input> open(std::span<const fs::path> files, const OpenOptions& options,
                            Monitor& monitor) {
  if (!options.columns.empty() || !options.dimensions.empty()) {
    fail<UsageError>("{}: is a mesh, which takes no --columns or --dim; for time, use --sequence",
                     files.front().string());
  }
  LayerMaker maker(options, files.size() > 1 && options.sequence.empty());
  Textures textures;
  std::uint32_t number = 0;
  std::ignore = open_each(files, ElementKind::mesh, monitor, [&](const fs::path& file) {
    const Format* format = format_of(file);
    if (format == nullptr) fail("{}: cannot be read as a mesh; leave out --kind", file.string());
    const Reading reading{file, options.memory, textures, monitor};
    return maker.add(format->read(reading), number++, reading);
  });
  return std::move(maker).finish(files.front(), std::move(textures));
}

}  // namespace lodestream::formats::mesh
