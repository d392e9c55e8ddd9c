#include "formats/mesh/model.hpp"

#include <cmath>
#include <glm/geometric.hpp>
#include <numeric>

#include "base/bytes.hpp"
#include "base/pages.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::mesh {

namespace fs = std::filesystem;

namespace {

// As `resolve`, but as Windows would find it, whatever the case. Nothing if it is not there.
std::optional<fs::path> find_in_any_case(const fs::path& model, const fs::path& name) {
  std::error_code error;
  if (auto place = resolve(model, name); !place || fs::exists(*place, error)) return place;
  std::optional<fs::path> place = resolve(model, ".");
  for (const fs::path& part : name.lexically_normal()) {
    if (!place) break;
    std::optional<fs::path> match;
    for (fs::directory_iterator entry(*place, error); entry != end(entry); entry.increment(error)) {
      if (lower_case(entry->path().filename().native()) == lower_case(part.native())) {
        match = std::min(entry->path(), match.value_or(entry->path()));
      }
    }
    place = match ? resolve(model, *match) : std::nullopt;
  }
  return place;
}

}  // namespace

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

void triangulate(std::span<const glm::dvec3> positions, std::span<const std::uint32_t> polygon,
                 std::vector<Triangle>& triangles) {
  const auto count = static_cast<std::uint32_t>(polygon.size());
  triangles.clear();
  if (count <= 3) return triangles.resize(count / 3, {0, 1, 2});
  const auto at = [&](std::uint32_t i) { return positions[polygon[i]] - positions[polygon[0]]; };
  glm::dvec3 normal(0);
  for (std::uint32_t i = 2; i < count; ++i) normal += glm::cross(at(i - 1), at(i));
  const auto turn = [&](std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    return glm::dot(glm::cross(at(b) - at(a), at(c) - at(a)), normal);
  };
  std::vector<std::uint32_t> dents;
  std::vector<std::uint32_t> next(count);
  for (std::uint32_t i = 0; i < count; ++i) {
    next[i] = (i + 1) % count;
    if (turn((i + count - 1) % count, i, next[i]) < 0) dents.push_back(i);
  }
  // Ears are cut off one by one. A polygon that crosses itself may have none, so the search has an
  // end.
  std::int64_t patience = std::int64_t{20'000} * count;
  bool fan = dents.empty();
  for (std::uint32_t a = 0, left = count, failures = 0; left >= 3;) {
    const std::uint32_t b = next[a];
    const std::uint32_t c = next[b];
    const auto is_in_ear = [&](std::uint32_t p) {
      return at(p) != at(a) && at(p) != at(b) && at(p) != at(c) && turn(a, b, p) >= 0 &&
             turn(b, c, p) >= 0 && turn(c, a, p) >= 0;
    };
    patience -= std::ssize(dents);
    fan = fan || patience < 0 || failures > left;
    if (fan || (turn(a, b, c) >= 0 && std::ranges::none_of(dents, is_in_ear))) {
      triangles.push_back({a, b, c});
      next[a] = c;
      if (!fan) std::erase(dents, b);
      --left;
      failures = 0;
    } else {
      a = b;
      ++failures;
    }
  }
}

std::optional<fs::path> resolve(const fs::path& model, std::string name) {
  std::ranges::replace(name, '\\', '/');
  if (name.find("://") != std::string::npos || name.find('\0') != std::string::npos) return {};
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path(), error);
  if (error) return std::nullopt;
  // Dots go first: after a part that is missing, they could lead back to a link left unfollowed.
  fs::path path = fs::weakly_canonical((folder / name).lexically_normal(), error);
  if (error || std::ranges::mismatch(folder, path).in1 != folder.end()) return std::nullopt;
  return path;
}

std::optional<fs::path> seek(const fs::path& model, std::string name) {
  std::ranges::replace(name, '\\', '/');
  std::error_code ignored;
  for (const fs::path& tried : {fs::path(name), fs::path(name).filename()}) {
    auto place = find_in_any_case(model, tried);
    if (place && fs::is_regular_file(*place, ignored)) return place;
  }
  return resolve(model, name);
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
  const auto place = seek(path, name);
  std::error_code ignored;
  if (place && fs::is_regular_file(*place, ignored)) return File::open(*place);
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
