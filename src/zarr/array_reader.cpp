#include "zarr/array_reader.hpp"

#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/json_limits.hpp"

namespace lodestream::zarr {
namespace {

constexpr std::size_t kMaxCachedIndices = 128;
constexpr std::uint64_t kLargestShard = std::uint64_t{1} << 62;
constexpr std::size_t kCodingOverhead = 1024;
constexpr std::size_t kUsualMetadataSize = 4096;

}  // namespace

ArrayReader::ArrayReader(std::shared_ptr<const Storage> storage, std::string path,
                         ArrayLayout layout)
    : storage_(std::move(storage)), path_(std::move(path)), layout_(std::move(layout)) {}

std::string ArrayReader::key_of(std::uint64_t chunk) const {
  return path_ + "/" + layout_.shard_key(chunk / layout_.chunks_per_shard());
}

std::size_t ArrayReader::index_size() const {
  return layout_.chunks_per_shard() * sizeof(ChunkRange) + kChecksumSize;
}

bool ArrayReader::is_plausible(const ChunkRange& range) const {
  return range.offset < kLargestShard &&
         range.size <= 2 * layout_.chunk_length() * size_of(layout_.type) + kCodingOverhead;
}

ChunkRange ArrayReader::locate(const std::string& key, std::uint64_t chunk) const {
  const std::size_t per_shard = layout_.chunks_per_shard();
  const std::uint64_t shard = chunk / per_shard;
  {
    const std::scoped_lock lock(mutex_);
    const auto found = indices_.find(shard);
    if (found != indices_.end()) return found->second[chunk % per_shard];
  }
  std::vector<std::byte> sealed(index_size());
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
  const std::string key = key_of(chunk);
  const auto fail_chunk = [&](const char* cause) {
    fail_damaged(storage_->name_of(key), fmt::format("chunk {} {}", chunk % per_shard, cause));
  };

  const ChunkRange range = locate(key, chunk);
  if (!is_plausible(range)) fail_chunk("is missing");
  const std::span<std::byte> stored = codec.stored(range.size);
  storage_->read(key, static_cast<std::int64_t>(range.offset), stored);
  if (!codec.decode(layout_, stored, values)) fail_chunk("fails its checksum");
}

void ArrayReader::plan_index(std::uint64_t chunk, std::vector<Extent>& extents) const {
  const std::scoped_lock lock(mutex_);
  if (indices_.contains(chunk / layout_.chunks_per_shard())) return;
  std::string key = key_of(chunk);
  if (!extents.empty() && extents.back().key == key) return;
  extents.push_back({std::move(key), -static_cast<std::int64_t>(index_size()), index_size()});
}

void ArrayReader::plan_chunk(std::uint64_t chunk, std::vector<Extent>& extents) const {
  const std::string key = key_of(chunk);
  if (!storage_->reads_in_parts(key)) return;
  const ChunkRange range = locate(key, chunk);
  if (is_plausible(range))
    extents.push_back({key, static_cast<std::int64_t>(range.offset), range.size});
}

void ArrayReader::plan_start(std::vector<Extent>& extents) const {
  if (layout_.shape[0] == 0) return;
  const std::size_t chunk = layout_.chunk_length() * size_of(layout_.type) + kCodingOverhead;
  const bool only_chunk = layout_.shape[0] <= layout_.chunk_shape[0];
  const std::size_t tail = index_size() + (only_chunk ? chunk : 0);
  extents.push_back({key_of(0), -static_cast<std::int64_t>(tail), tail});
  if (!only_chunk) extents.push_back({key_of(0), 0, chunk});
}

void ArrayReader::plan_metadata(std::vector<Extent>& extents) const {
  extents.push_back({fmt::format("{}/{}", path_, kMetadataName), 0, kUsualMetadataSize, true});
  for (std::uint64_t shard = 0;
       shard < kMaxCachedIndices && shard * layout_.shard_rows < layout_.shape[0]; ++shard) {
    plan_index(shard * layout_.chunks_per_shard(), extents);
  }
}

void prefetch(const Storage& storage, std::span<const Chunks> chunks) {
  if (!storage.is_remote()) return;
  for (const auto plan : {&ArrayReader::plan_index, &ArrayReader::plan_chunk}) {
    std::vector<Extent> extents;
    try {
      for (const auto& [array, first, count] : chunks) {
        for (std::uint64_t i = 0; i < count; ++i) (array->*plan)(first + i, extents);
      }
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      return storage.prefetch(extents);  // the rest may never be read
    }
    storage.prefetch(extents);
  }
}

void ArrayReader::check_metadata() const {
  const std::string key = fmt::format("{}/{}", path_, kMetadataName);
  const std::string text = storage_->read_text(key);
  const auto found = nlohmann::json::parse(exceeds_json_limits(text) ? "" : text, nullptr, false);
  const auto expected = nlohmann::json::parse(layout_.metadata());
  for (const auto& [name, value] : expected.items()) {
    if (!found.is_object() || !found.contains(name) || found[name] != value) {
      fail_damaged(storage_->name_of(key), fmt::format("\"{}\" is missing or wrong", name));
    }
  }
  for (std::uint64_t shard = 0; shard * layout_.shard_rows < layout_.shape[0]; ++shard) {
    const std::uint64_t chunk = shard * layout_.chunks_per_shard();
    std::ignore = locate(key_of(chunk), chunk);
  }
}

}  // namespace lodestream::zarr
