// Native stores whose checksums are right, whatever they hold.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "fuzz/parts.hpp"
#include "store/manifest.hpp"
#include "zarr/storage/keys.hpp"

namespace lodestream::fuzz {
namespace {

using zarr::ChunkRange;
using zarr::kChecksumSize;

std::span<std::byte> bytes_in(std::string& text) {
  return std::as_writable_bytes(std::span(text));
}

/// Files are made when they are first read.
class MadeFiles final : public zarr::Storage {
 public:
  void add(const std::string& key, std::function<std::string()> make) {
    makers_[key] = std::move(make);
  }

  [[nodiscard]] std::string name_of(const std::string& key) const override { return "a/" + key; }

  [[nodiscard]] std::optional<std::string> read_whole(const std::string& key,
                                                      std::uint64_t /*limit*/) const override {
    const std::string* file = find(key);
    return file != nullptr ? std::optional(*file) : std::nullopt;
  }

  [[nodiscard]] bool read_if_present(const std::string& key, std::int64_t offset,
                                     std::span<std::byte> into) const override {
    const std::string* file = find(key);
    if (file == nullptr) return false;
    const std::uint64_t start = zarr::start_of(offset, into.size(), file->size(), name_of(key));
    std::ranges::copy(std::as_bytes(std::span(*file)).subspan(start, into.size()), into.begin());
    return true;
  }

 private:
  const std::string* find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    if (!makers_.contains(key)) return nullptr;
    if (!made_.contains(key)) made_[key] = makers_.at(key)();
    return &made_[key];
  }

  std::map<std::string, std::function<std::string()>> makers_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::string> made_;
};

std::string first_shard(const std::string& path, const zarr::ArrayLayout& layout,
                        std::span<const Part> parts) {
  constexpr std::size_t kMostChunks = 256;
  thread_local zarr::ChunkCodec codec;
  const std::size_t width = size_of(layout.type);
  const std::size_t rows = (layout.shape[0] + layout.chunk_shape[0] - 1) / layout.chunk_shape[0];
  std::vector<ChunkRange> index(layout.chunks_per_shard());
  const std::size_t used = rows * index.size() / (layout.shard_rows / layout.chunk_shape[0]);
  std::string shard;
  for (std::size_t chunk = 0; chunk < std::min({used, index.size(), kMostChunks}); ++chunk) {
    const auto part = std::ranges::find(parts, fmt::format("{}/{}", path, chunk), &Part::name);
    std::string values(part != parts.end() ? part->bytes : "");
    values.resize(std::min(values.size() / width + 1, layout.chunk_length()) * width);
    const auto stored = codec.encode_values(layout, bytes_in(values));
    index[chunk] = {shard.size(), stored.size()};
    shard.append(reinterpret_cast<const char*>(stored.data()), stored.size());
  }
  const std::size_t start = shard.size();
  shard.append(reinterpret_cast<const char*>(index.data()), std::span(index).size_bytes());
  shard.append(kChecksumSize, '\0');
  zarr::seal(bytes_in(shard).subspan(start));
  return shard;
}

}  // namespace

std::shared_ptr<zarr::Storage> store_of_values(std::span<const Part> parts) {
  auto files = std::make_shared<MadeFiles>();
  files->add("zarr.json", [parts] { return std::string(parts.front().bytes); });
  const store::LayerManifest layer = store::read_manifest(*files).front();
  std::vector arrays{store::spacing_array(layer), store::weight_array(layer),
                     store::header_array(layer), store::labels_array(layer),
                     store::slices_array(layer)};
  for (std::size_t field = 0; field < layer.schema.fields.size(); ++field) {
    arrays.push_back(store::field_array(layer, field));
  }
  for (const store::NodeColumn& column : store::node_columns(layer)) arrays.push_back(column.array);
  for (const store::ArraySpec& array : arrays) {
    const std::string path = "0/" + array.path;
    files->add(path + "/zarr.json", [array] { return array.layout.metadata(); });
    files->add(path + "/" + array.layout.shard_key(0),
               [=] { return first_shard(path, array.layout, parts); });
  }
  return files;
}

void read_resealed(std::string shard) {
  constexpr std::size_t kLength = 64;
  std::array<ChunkRange, 2> index;
  const std::size_t end = shard.size() - sizeof index - kChecksumSize;
  if (end < shard.size()) {
    std::memcpy(static_cast<void*>(index.data()), &shard[end], sizeof index);
    for (const auto [offset, size] : index) {
      if (offset <= end && size <= end - offset && size >= kChecksumSize)
        zarr::seal(bytes_in(shard).subspan(offset, size));
    }
    zarr::seal(bytes_in(shard).subspan(end));
  }
  const auto files = std::make_shared<MadeFiles>();
  files->add("a/c.0", [&] { return shard; });
  const zarr::ArrayReader array(
      files, "a",
      {ScalarType::i32, {index.size() * kLength}, {kLength}, index.size() * kLength, true});
  zarr::ChunkCodec codec;
  for (std::size_t chunk = 0; chunk < index.size(); ++chunk) {
    std::vector<std::byte> values((kLength - chunk) * sizeof(std::int32_t));
    array.read(chunk, values, codec);
  }
}

}  // namespace lodestream::fuzz
