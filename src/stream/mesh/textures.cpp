#include "stream/mesh/mesh_loader.hpp"

namespace lodestream::stream {
namespace {

std::vector<StoredTexture> read_entries(const store::Layer& layer) {
  if (layer.manifest().header_size == 0) return {};
  const auto count = MeshLayout::read<std::uint64_t>(layer.read_header(0, 8).data());
  if (count == 0 || count > 0xFFFF)
    zarr::fail_damaged(layer.location(), "it miscounts its textures");
  std::vector<StoredTexture> entries(count);
  const auto bytes = layer.read_header(sizeof count, count * sizeof(StoredTexture));
  std::memcpy(entries.data(), bytes.data(), bytes.size());
  for (const StoredTexture& entry : entries) {
    const auto [width, height] = entry.size;
    if (std::min(width, height) == 0 || std::max(width, height) > kLongestTextureSide ||
        entry.levels == 0 || entry.levels > kMostTextureLevels) {
      zarr::fail_damaged(layer.location(), "a texture is not valid");
    }
  }
  return entries;
}

// The first level of `entry` with no more than `most` texels, or else its last.
std::uint32_t level_within(const StoredTexture& entry, std::size_t most) {
  std::uint32_t level = 0;
  while (level + 1 < entry.levels && entry.size.at_level(level).texels() > most) ++level;
  return level;
}

// Bytes of the header.
struct Stretch {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

// How many of `images` are worth reading together, which spares small ones a chunk each.
std::size_t count_together(std::span<const Stretch> images) {
  constexpr std::uint64_t kWidestGap = 64 << 10;
  constexpr std::uint64_t kLongest = 4 << 20;
  std::size_t count = 1;
  for (; count < images.size(); ++count) {
    const auto [start, size] = images[count];
    const Stretch& before = images[count - 1];
    const std::uint64_t end = before.start + before.size;
    if (start < end || start - end > kWidestGap || start + size - images[0].start > kLongest) break;
  }
  return count;
}

}  // namespace

std::shared_ptr<const TextureSet> load_textures(const store::Layer& layer, std::uint64_t budget,
                                                bool& halved) {
  const std::vector<StoredTexture> entries = read_entries(layer);
  if (entries.empty()) return nullptr;
  auto set = std::make_shared<TextureSet>();
  std::size_t most = std::size_t{2} * kLongestTextureSide * kLongestTextureSide;
  std::size_t bytes = 0;
  do {
    most /= 2;
    bytes = 0;
    set->textures.clear();
    for (const StoredTexture& entry : entries) {
      set->textures.push_back(
          {.size = entry.size.at_level(level_within(entry, most)), .sampler = entry.sampler});
      bytes += sizeof(std::uint32_t) * set->textures.back().lay_out_levels();
    }
  } while (bytes > budget && most > 1);

  set->memory = Pages(in_whole_pages(bytes));
  auto* texels = set->memory.as<std::uint32_t>();
  const std::uint64_t table = sizeof(std::uint64_t) + entries.size() * sizeof(StoredTexture);
  std::vector<Stretch> images;
  for (const StoredTexture& entry : entries) {
    const std::uint32_t first = level_within(entry, most);
    halved = halved || first > 0;
    images.push_back({table + entry.starts[first], entry.starts[first + 1] - entry.starts[first]});
    if (std::max(images.back().start, images.back().size) > layer.manifest().header_size)
      zarr::fail_damaged(layer.location(), "its header is short");
  }
  for (std::size_t i = 0; i < images.size();) {
    const std::size_t end = i + count_together(std::span(images).subspan(i));
    const std::uint64_t start = images[i].start;
    const std::vector files =
        layer.read_header(start, images[end - 1].start + images[end - 1].size - start);
    for (; i < end; ++i) {
      Texture& texture = set->textures[i];
      if (!decode_image(std::span(files).subspan(images[i].start - start, images[i].size),
                        texture.size, texels)) {
        zarr::fail_damaged(layer.location(), "the image of a texture is not valid");
      }
      texture.fill_levels(texels);
      texels += texture.lay_out_levels();
    }
  }
  return set;
}

std::shared_ptr<const TextureSet> texture_of(const Colormap& map) {
  constexpr std::uint32_t kWidth = 256;
  auto set = std::make_shared<TextureSet>();
  set->memory = Pages(2 * sizeof map.colors);
  auto* texels = set->memory.as<std::uint32_t>();
  std::fill_n(std::ranges::copy(map.colors, texels).out, kWidth,
              ColorScale(map, {0, 1})(std::nan("")));
  set->textures = {
      {.texels = texels, .size = {kWidth, 2}, .sampler = {.wrap = {Wrap::clamp, Wrap::clamp}}}};
  return set;
}

}  // namespace lodestream::stream
