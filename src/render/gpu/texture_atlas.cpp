#include "render/gpu/texture_atlas.hpp"

#include <algorithm>
#include <utility>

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

std::uint64_t table_bytes(const TextureSet& set) {
  return std::uint64_t{4} * kTextureWords * set.textures.size();
}

}  // namespace

TextureAtlas::Sets TextureAtlas::living() const {
  Sets sets;
  for (const auto& [held, table] : tables_) {
    if (auto alive = held.lock()) sets.push_back(std::move(alive));
  }
  return sets;
}

std::uint64_t TextureAtlas::texel_bytes(const Sets& sets) const {
  std::uint64_t bytes = 0;
  for (const auto& set : sets) {
    for (const Texture& texture : set->textures)
      bytes += texels_from(texture, first_level_of(texture, levels_dropped_)).size_bytes();
  }
  return bytes;
}

void TextureAtlas::append(const std::shared_ptr<const TextureSet>& set) {
  std::vector<u32> tables;
  std::uint64_t at = end_ + table_bytes(*set);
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
  table_bytes_ += table_bytes(*set);
  uploaded_ += at - end_;
  tables_[set] = static_cast<u32>(std::exchange(end_, at) / 4);
}

// The host has them all still, so the old memory can go first.
void TextureAtlas::lay_out(const Sets& sets, const MakeRoom& make_room) {
  tables_.clear();
  memory_.reset();
  if (sets.empty()) return;
  std::uint64_t tables = kFirstByte;
  for (const auto& set : sets) tables += table_bytes(*set);
  levels_dropped_ = 0;
  while (tables + texel_bytes(sets) + kSpareBytes > device_.largest() &&
         levels_dropped_ < kMostTextureLevels)
    ++levels_dropped_;
  const std::uint64_t texels = texel_bytes(sets);
  const std::uint64_t size = std::clamp(make_room(texels) / 4 * 4, texels, texels + kSpareBytes);
  memory_ = std::make_unique<Memory>(device_, tables + size);
  end_ = table_bytes_ = kFirstByte;
  for (const auto& set : sets) append(set);
}

void TextureAtlas::hold(const std::shared_ptr<const TextureSet>& set, const MakeRoom& make_room) {
  if (tables_.contains(set)) return;
  Sets sets = living();
  sets.push_back(set);
  const bool fits = memory_ && end_ + table_bytes(*set) + texel_bytes({set}) <= memory_->size();
  if (fits && size() <= 2 * (texel_bytes(sets) + kSpareBytes)) return append(set);
  lay_out(sets, make_room);
}

void TextureAtlas::shrink() {
  const Sets sets = living();
  if (size() > texel_bytes(sets)) lay_out(sets, std::identity());
}

}  // namespace lodestream::render::gpu
