#include "zarr/array_writer.hpp"

#include <sys/stat.h>

#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "zarr/chunk_codec.hpp"

namespace lodestream::zarr {

void Destination::create_folder() const {
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) fail_system(shown_as, "write");
}

void Destination::write_metadata(std::string_view metadata) const {
  create_folder();
  File file = File::create(folder / kMetadataName, shown_as);
  file.write_text(metadata);
  file.close();
}

void Destination::write_group() const {
  write_metadata(R"({"zarr_format":3,"node_type":"group"})");
}

ArrayWriter::ArrayWriter(Destination destination, ArrayLayout layout)
    : destination_(std::move(destination)), layout_(std::move(layout)) {
  destination_.create_folder();
}

void ArrayWriter::write(std::uint64_t chunk, std::span<const std::byte> stored) {
  const std::size_t per_shard = layout_.chunks_per_shard();
  const std::uint64_t number = chunk / per_shard;

  std::unique_lock lock(mutex_);
  auto found = open_.find(number);
  if (found == open_.end()) {
    File file =
        File::create(destination_.folder / layout_.shard_key(number), destination_.shown_as);
    found = open_.emplace(number, Shard{std::move(file), std::vector<ChunkRange>(per_shard)}).first;
  }
  Shard& shard = found->second;
  const std::uint64_t offset = std::exchange(shard.end, shard.end + stored.size());
  if (!stored.empty()) shard.index[chunk % per_shard] = {offset, stored.size()};
  lock.unlock();

  shard.file.write(offset, stored);

  lock.lock();
  if (++shard.chunks_written == per_shard) close(open_.extract(found).mapped());
}

void ArrayWriter::close_shards() {
  for (auto& [number, shard] : open_) close(shard);
  open_.clear();
}

void ArrayWriter::finish(std::uint64_t rows) {
  close_shards();
  layout_.shape[0] = rows;
  destination_.write_metadata(layout_.metadata());
}

void ArrayWriter::close(Shard& shard) {
  const std::size_t index_size = shard.index.size() * sizeof(ChunkRange);
  std::vector<std::byte> index(index_size + kChecksumSize);
  std::memcpy(index.data(), shard.index.data(), index_size);
  seal(index);
  shard.file.write(shard.end, index);
  shard.file.close();
}

}  // namespace lodestream::zarr
