#include "formats/splats/splats.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/opening.hpp"
#include "formats/ply/comments.hpp"
#include "formats/splats/layer.hpp"
#include "formats/splats/readers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::splats {
namespace {

namespace fs = std::filesystem;

bool vertices_have(const ply::Header& header, std::string_view name) {
  const auto vertices = std::ranges::find(header.elements, "vertex", &ply::Element::name);
  return vertices != header.elements.end() &&
         std::ranges::count(vertices->properties, name, &ply::Property::name) > 0;
}

std::unique_ptr<SplatFile> open_file(const fs::path& path, Context& context) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".sog" || extension == ".json") return open_sog(path, context);
  const File file = File::open(path);
  if (extension == ".splat") return open_dot_splat(file);
  if (extension == ".spz") return open_spz(file, context);
  if (extension != ".ply") fail("{}: cannot be read as splats; leave out --kind", path.string());
  const ply::Header header = ply::read_header(file);
  return vertices_have(header, "packed_position") ? open_compressed_ply(file, header, context)
                                                  : open_inria(path, header, context);
}

}  // namespace

bool holds_splats(const ply::Header& header) {
  const auto has = [&](std::string_view name) { return vertices_have(header, name); };
  return has("packed_position") || (has("f_dc_0") && has("scale_0") && has("rot_0"));
}

int usable_degree(const fs::path& path, std::size_t scalars, Context& context) {
  constexpr int kHighestKnown = 8;
  int degree = 0;
  while (degree < kHighestKnown && harmonics_of_degree(degree) < scalars) ++degree;
  if (harmonics_of_degree(degree) != scalars) {
    fail("{}: has {} harmonics for each splat, not 0, 9, 24 or 45; save it again with all of them",
         path.string(), scalars);
  }
  if (degree > kMaxSplatDegree) {
    context.monitor.warn(fmt::format("{}: harmonics above degree {} are left out",
                                     context.file_count == 1 ? path.string() : "some files",
                                     kMaxSplatDegree));
  }
  return std::min(degree, kMaxSplatDegree);
}

void warn_of_opacities(const fs::path& path, Context& context) {
  context.monitor.warn(fmt::format("{}: opacities above 1 are read as 1",
                                   context.file_count == 1 ? path.string() : "some files"));
}

void apply_comments(const ply::Header& header, SplatFile::Description& about) {
  for (const std::string& comment : header.comments) {
    const std::string text = lower_case(comment);
    if (text == lower_case(comments::kAntialiased) || text == "postshot.anti_aliasing=1") {
      about.antialiased = true;
    }
  }
  for (std::string& name : ply::comments_after(header, ply::kDimensionComment)) {
    about.dimension = std::move(name);
  }
  about.up = ply::up_in(header, about.up);
}

std::string harmonic_name(std::size_t index, std::size_t scalars) {
  return fmt::format("f_rest_{}", (index % 3 * (scalars / 3)) + (index / 3));
}

std::unique_ptr<Input> open(std::span<const fs::path> files, const OpenOptions& options,
                            Monitor& monitor) {
  if (!options.columns.empty()) {
    fail<UsageError>("{}: splats have their own coordinates; leave out --columns",
                     files.front().string());
  }
  if (!options.dimensions.empty()) {
    fail<UsageError>(
        "{}: splats have no columns to make a dimension of; leave out --dim, and give a file for "
        "each step with --sequence",
        files.front().string());
  }
  Context context{options, monitor, files.size()};
  std::vector<NumberedFile> opened;
  const auto numbers = open_each(files, ElementKind::splats, monitor, [&](const fs::path& path) {
    auto file = open_file(path, context);
    if (file->about().count == 0) return false;
    opened.push_back({std::move(file)});
    return true;
  });
  for (std::size_t index = 0; index < opened.size(); ++index) opened[index].number = numbers[index];
  return join(std::move(opened), options.sequence);
}

}  // namespace lodestream::formats::splats
