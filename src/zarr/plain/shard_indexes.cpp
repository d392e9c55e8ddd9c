#include "zarr/plain/shard_indexes.hpp"

#include <algorithm>
#include <span>

#include "zarr/chunk_codec.hpp"

namespace lodestream::zarr::plain {

ShardIndexes::Index ShardIndexes::find(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = kept_.find(key);
  return found != kept_.end() ? found->second : nullptr;
}

ShardIndexes::Index ShardIndexes::read(const Storage& storage, const Extent& extent, bool sealed) {
  constexpr std::uint64_t kRoom = 64 << 20;
  constexpr std::uint64_t kOverhead = 256;
  if (Index index = find(extent.key)) return index;
  // Left untouched, it costs nothing for a shard that is absent.
  const auto room = std::make_unique_for_overwrite<std::byte[]>(extent.size);
  const std::span bytes(room.get(), extent.size);
  if (!storage.read_if_present(extent.key, extent.offset, bytes)) return nullptr;
  if (sealed && !is_sealed(bytes)) {
    fail_damaged(storage.name_of(extent.key), "the index of the shard has a wrong checksum");
  }
  const auto index = std::make_shared<std::vector<ChunkRange>>(extent.size / sizeof(ChunkRange));
  std::ranges::copy(bytes.first(index->size() * sizeof(ChunkRange)),
                    std::as_writable_bytes(std::span(*index)).begin());

  const std::scoped_lock lock(mutex_);
  if (bytes_ > kRoom) {
    kept_.clear();
    bytes_ = 0;
  }
  if (kept_.try_emplace(extent.key, index).second) bytes_ += extent.size + kOverhead;
  return index;
}

}  // namespace lodestream::zarr::plain
