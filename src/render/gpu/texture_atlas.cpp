#include "render/gpu/texture_atlas.hpp"

#include <utility>
#include <vector>

#include "render/gpu/layout.hpp"

namespace lodestream::render::gpu {
namespace {

// A table at word 0 stands for none.
constexpr std::uint64_t kFirstByte = 4;
// Room for colour ramps, which come one by one.
constexpr std::uint64_t kSpareBytes = 64 << 10;

std::uint32_t first_level_of(const Texture& texture, std::uint32_t dropped) {
  return std::min(dropped, texture.levels - 1);
}

std::span<const std::uint32_t> texels_from(const Texture& texture, std::uint32_t level) {
  const std::uint32_t last = texture.levels - 1;
  return {texture.texels + texture.starts[level],
          texture.texels + texture.starts[last] + texture.size.at_level(last).texels()};
}

}  // namespace

std::uint64_t TextureAtlas::bytes_of(const TextureSet& set) const {
  std::uint64_t words = 0;
  for (const Texture& texture : set.textures)
    words += kTextureWords + texels_from(texture, first_level_of(texture, levels_dropped_)).size();
  return 4 * words;
}

void TextureAtlas::append(const std::shared_ptr<const TextureSet>& set) {
  std::vector<u32> tables;
  std::uint64_t at = end_ + 4 * kTextureWords * set->textures.size();
  for (const Texture& texture : set->textures) {
    const std::uint32_t first = first_level_of(texture, levels_dropped_);
    const auto [width, height] = texture.size.at_level(first);
    const auto& [wrap, cutoff] = texture.sampler;
    tables.insert(tables.end(),
                  {width, height, texture.levels - first,
                   cutoff | static_cast<u32>(wrap[0]) << 8 | static_cast<u32>(wrap[1]) << 10 |
                       (texture.nearest ? kNearest : 0) | (texture.srgb ? kSrgb : 0)});
    for (std::uint32_t i = 0; i < kMostTextureLevels; ++i) {
      const std::uint32_t level = std::min(first + i, texture.levels - 1);
      tables.push_back(static_cast<u32>(at / 4) + texture.starts[level] - texture.starts[first]);
    }
    const auto texels = std::as_bytes(texels_from(texture, first));
    device_.write(*memory_, at, texels);
    at += texels.size();
  }
  device_.write(*memory_, end_, std::as_bytes(std::span(tables)));
  tables_[set] = static_cast<u32>(std::exchange(end_, at) / 4);
}

std::uint64_t TextureAtlas::hold(const std::shared_ptr<const TextureSet>& set) {
  if (tables_.contains(set)) return 0;
  std::vector<std::shared_ptr<const TextureSet>> living = {set};
  for (const auto& [held, table] : tables_) {
    if (auto alive = held.lock()) living.push_back(std::move(alive));
  }
  const auto total = [&] {
    std::uint64_t bytes = kFirstByte + kSpareBytes;
    for (const auto& each : living) bytes += bytes_of(*each);
    return bytes;
  };
  if (end_ + bytes_of(*set) <= size() && size() <= 2 * total()) {
    append(set);
    return bytes_of(*set);
  }
  // The host has them all still, so the old memory can go first.
  tables_.clear();
  memory_.reset();
  levels_dropped_ = 0;
  while (total() > device_.largest() && levels_dropped_ < kMostTextureLevels) ++levels_dropped_;
  memory_ = std::make_unique<Memory>(device_, total());
  end_ = kFirstByte;
  for (const auto& each : living) append(each);
  return end_;
}

}  // namespace lodestream::render::gpu
