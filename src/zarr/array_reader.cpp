#include "zarr/array_reader.hpp"

#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"

namespace lodestream::zarr {
namespace {

constexpr std::size_t kMaxCachedIndices = 128;

}  // namespace

ArrayReader::ArrayReader(std::shared_ptr<const Storage> storage, std::string path,
                         ArrayLayout layout)
    : storage_(std::move(storage)), path_(std::move(path)), layout_(std::move(layout)) {}

ChunkRange ArrayReader::locate(const std::string& key, std::uint64_t chunk) const {
  const std::size_t per_shard = layout_.chunks_per_shard();
  const std::uint64_t shard = chunk / per_shard;
  {
    const std::scoped_lock lock(mutex_);
    const auto found = indices_.find(shard);
    if (found != indices_.end()) return found->second[chunk % per_shard];
  }
  std::vector<std::byte> sealed(per_shard * sizeof(ChunkRange) + kChecksumSize);
  storage_->read(key, -std::ssize(sealed), sealed);
  if (!is_sealed(sealed)) {
    fail_damaged(storage_->name_of(key), "the index of chunks fails its checksum");
  }
  std::vector<ChunkRange> index(per_shard);
  std::memcpy(static_cast<void*>(index.data()), sealed.data(), sealed.size() - kChecksumSize);

  const std::scoped_lock lock(mutex_);
  if (indices_.size() >= kMaxCachedIndices) indices_.clear();
  return (indices_[shard] = std::move(index))[chunk % per_shard];
}

void ArrayReader::read(std::uint64_t chunk, std::span<std::byte> values, ChunkCodec& codec) const {
  const std::size_t per_shard = layout_.chunks_per_shard();
  const std::string key = path_ + "/" + layout_.shard_key(chunk / per_shard);
  const auto fail_chunk = [&](const char* cause) {
    fail_damaged(storage_->name_of(key), fmt::format("chunk {} {}", chunk % per_shard, cause));
  };

  const ChunkRange range = locate(key, chunk);
  const std::size_t largest = 2 * layout_.chunk_length() * size_of(layout_.type) + 1024;
  const auto offset = static_cast<std::int64_t>(range.offset);
  if (offset < 0 || range.size > largest) fail_chunk("is missing");
  const std::span<std::byte> stored = codec.stored(range.size);
  storage_->read(key, offset, stored);
  if (!codec.decode(layout_, stored, values)) fail_chunk("fails its checksum");
}

void ArrayReader::check_metadata() const {
  const std::string key = fmt::format("{}/{}", path_, kMetadataName);
  const auto found = nlohmann::json::parse(storage_->read_text(key), nullptr, false);
  const auto expected = nlohmann::json::parse(layout_.metadata());
  for (const auto& [name, value] : expected.items()) {
    if (!found.is_object() || !found.contains(name) || found[name] != value) {
      fail_damaged(storage_->name_of(key), fmt::format("\"{}\" is missing or wrong", name));
    }
  }
  for (std::uint64_t shard = 0; shard * layout_.shard_rows < layout_.shape[0]; ++shard) {
    std::ignore =
        locate(path_ + "/" + layout_.shard_key(shard), shard * layout_.chunks_per_shard());
  }
}

}  // namespace lodestream::zarr
