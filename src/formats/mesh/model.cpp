#include "formats/mesh/model.hpp"

#include <cmath>
#include <glm/geometric.hpp>
#include <numeric>

#include "base/bytes.hpp"
#include "base/pages.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::mesh {

Column Column::standard(std::string_view name, Per per) {
  Field field{.name = std::string(name), .components = 3};
  if (name == field_names::kNormal) {
    field.type = ScalarType::i8;
    field.scale = 1.0 / 127;
  } else if (name == field_names::kUv) {
    field.type = ScalarType::f32;
    field.components = 2;
  } else if (name == field_names::kTexture) {
    field.type = ScalarType::u16;
    field.components = 1;
  }
  return {field, per};
}

Normal to_normal(const glm::dvec3& direction) {
  const double length = glm::length(direction);
  if (!std::isnormal(length)) return {};
  const glm::ivec3 steps = glm::ivec3(direction * (127 / length) + 128.5) - 128;
  return {static_cast<std::int8_t>(steps.x), static_cast<std::int8_t>(steps.y),
          static_cast<std::int8_t>(steps.z)};
}

Color to_color(const glm::dvec3& fractions) {
  const auto byte = [](double x) {
    return static_cast<std::uint8_t>(x > 0 ? std::min(x * 255 + 0.5, 255.0) : 0);
  };
  return {byte(fractions.x), byte(fractions.y), byte(fractions.z)};
}

FormatHeader Textures::header() const {
  if (entries.empty()) return {};
  FormatHeader header{"textures", {}};
  append(header.bytes, bytes_of(std::uint64_t{entries.size()}));
  append(header.bytes, std::as_bytes(std::span(entries)));
  append(header.bytes, images);
  return header;
}

void Reading::warn(std::string_view news) const {
  monitor.warn(fmt::format("{}: {}", path.string(), news));
}

void Reading::require_room(std::uint64_t vertices, std::uint64_t triangles, double more) const {
  constexpr std::uint64_t kMostElements = 1'000'000'000;
  constexpr double kPerVertex = 44;
  constexpr double kPerTriangle = 52;
  constexpr double kAllowance = 64 << 20;  // of what a build may take beyond its memory
  if (std::max(vertices, triangles) > kMostElements) {
    refuse("has over a billion vertices or triangles; split it into several files");
  }
  const double needed = kPerVertex * static_cast<double>(vertices) +
                        kPerTriangle * static_cast<double>(triangles) + more +
                        2 * static_cast<double>(textures.images.size());
  if (needed > static_cast<double>(memory) + kAllowance) {
    refuse(
        "a mesh must fit in memory to be read, and this takes at least {0}; split it into several "
        "files, or make a store with `lodestream build --memory {0}` or more",
        format_bytes(static_cast<std::uint64_t>(std::min(needed, 1e18))));
  }
  monitor.throw_if_cancelled();
}

std::optional<File> Reading::open_optional(const std::string& name) const {
  const auto place = seek(path, name, textures.listings);
  std::error_code ignored;
  if (place && std::filesystem::is_regular_file(*place, ignored)) return File::open(*place);
  warn(fmt::format("\"{}\" is {}, so the model is shown without it; put it beside the model",
                   excerpt(name), place ? "missing" : "outside the model's folder"));
  return std::nullopt;
}

std::uint16_t Reading::add_texture(const std::string& name, const Sampler& sampler) const {
  const std::optional<File> file = open_optional(name);
  if (!file) return 0;
  require_room(0, 0, 3 * static_cast<double>(file->size()));
  return add_texture(name, file->read_text(file->size()), sampler);
}

std::uint16_t Reading::add_texture(std::string_view name, std::string_view image,
                                   const Sampler& sampler) const {
  constexpr std::uint32_t kSmallestSide = 16;
  const std::tuple key(std::hash<std::string_view>()(image), image.size(), sampler);
  if (const auto found = textures.numbers.find(key); found != textures.numbers.end()) {
    return found->second;
  }
  const auto file = std::as_bytes(std::span(image));
  const std::optional<ImageSize> size = size_of_image(file);
  if (!size) {
    warn(
        fmt::format("the texture \"{}\" is left out; save it as PNG, JPEG or WebP", excerpt(name)));
    return 0;
  }
  const std::uint32_t side = std::max(size->width, size->height);
  if (side > kLongestTextureSide) {
    refuse("the texture \"{}\" is over {} pixels wide; shrink it", excerpt(name),
           kLongestTextureSide);
  }
  if (textures.entries.size() == 0xFFFF) refuse("a layer has 65535 textures at most; build apart");
  require_room(0, 0, 5 * static_cast<double>(size->texels()));
  const Pages memory_of_texels(4 * size->texels());
  auto* texels = memory_of_texels.as<std::uint32_t>();
  if (!decode_image(file, *size, texels)) {
    refuse("the texture \"{}\" is truncated, damaged or CMYK; get a whole copy in RGB",
           excerpt(name));
  }
  StoredTexture entry{.size = *size, .sampler = sampler, .starts = {textures.images.size()}};
  if (std::all_of(texels, texels + size->texels(),
                  [](std::uint32_t t) { return t >> 24 == 255; })) {
    entry.sampler.cutoff = 0;
  }
  append(textures.images, file);
  for (;;) {
    entry.starts[++entry.levels] = textures.images.size();
    if (side >> entry.levels < kSmallestSide) break;
    halve_image(texels, size->at_level(entry.levels - 1), texels);
    append(textures.images,
           encode_image(texels, size->at_level(entry.levels), entry.sampler.cutoff > 0));
  }
  textures.entries.push_back(entry);
  return textures.numbers[key] = static_cast<std::uint16_t>(textures.entries.size());
}

}  // namespace lodestream::formats::mesh
