#include "zarr/plain/array.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "zarr/chunk_codec.hpp"
#include "zarr/planes.hpp"

namespace lodestream::zarr::plain {
namespace {

/// How many bands of chunks are asked of a remote storage ahead of their use.
constexpr std::uint64_t kBandsAhead = 64;
constexpr std::uint64_t kLongestShard = std::uint64_t{1} << 62;

/// No codec makes a chunk larger than this.
std::uint64_t stored_limit(const Metadata& metadata) {
  return metadata.chunk_bytes() + metadata.chunk_bytes() / 8 + 4096;
}

void fill(const Metadata& metadata, std::span<std::byte> into) {
  std::copy_n(metadata.fill.begin(), metadata.type.size, into.begin());
  for (std::size_t done = metadata.type.size; done < into.size(); done *= 2) {
    std::copy_n(into.begin(), std::min(done, into.size() - done), into.begin() + done);
  }
}

/// Copies what `chunk` has of one row, from `axis` on. The pointers are to that row in the chunk
/// and in the array, and the sizes are those of all that they point to.
void copy_part(const Metadata& metadata, const Shape& chunk, std::size_t axis,
               const std::byte* from, std::size_t from_size, std::byte* to, std::size_t to_size) {
  const std::size_t from_step = from_size / metadata.chunk[axis];
  const std::size_t to_step = to_size / metadata.shape[axis];
  const std::size_t first = chunk[axis] * metadata.chunk[axis];
  const std::size_t count = std::min(metadata.chunk[axis], metadata.shape[axis] - first);
  if (axis + 1 == chunk.size()) {
    std::memcpy(to + first * to_step, from, count * to_step);
    return;
  }
  for (std::size_t index = 0; index < count; ++index) {
    copy_part(metadata, chunk, axis + 1, from + index * from_step, from_step,
              to + (first + index) * to_step, to_step);
  }
}

}  // namespace

/// Fetches and decodes chunks, into buffers that are made when the first is found.
class Array::Loader {
 public:
  explicit Loader(const Array& array) : array_(array), metadata_(array.metadata_) {}

  /// All of the chunk, valid until the next call; empty if it is absent.
  std::span<const std::byte> load(const Shape& chunk) {
    const Place place = array_.locate(chunk);
    const Extent& extent = place.extent;
    const std::optional<std::string> file = fetch(place);
    if (!file) return {};
    std::span stored = std::as_bytes(std::span(*file));
    if (metadata_.checksum) {
      if (stored.size() < kChecksumSize || !is_sealed(stored)) damaged(extent, "wrong checksum");
      stored = stored.first(stored.size() - kChecksumSize);
    }
    std::span values = room(values_);
    if (!decompress(metadata_.compressor, stored, values)) {
      damaged(extent, "the chunk does not decode to the size that its array declares");
    }
    const std::size_t width = metadata_.type.size;
    if (metadata_.shuffled) {
      const std::size_t count = values.size() / width;
      const std::span scalars = room(spare_);
      join_planes(values.data(), count, width, count, false, scalars.data());
      values_.swap(spare_);
      values = scalars;
    }
    if (metadata_.big_endian) {
      for (auto at = values.begin(); at != values.end(); at += width) std::reverse(at, at + width);
    }
    if (metadata_.delta_columns == 0) return values;
    const std::span rows = room(spare_);
    undo_delta(values, metadata_.delta_columns, width, rows.data());
    return rows;
  }

 private:
  [[noreturn]] void damaged(const Extent& extent, const char* cause) const {
    fail_damaged(array_.storage_->name_of(extent.key), cause);
  }

  std::span<std::byte> room(std::unique_ptr<std::byte[]>& buffer) const {
    if (!buffer) buffer = std::make_unique_for_overwrite<std::byte[]>(metadata_.chunk_bytes());
    return {buffer.get(), metadata_.chunk_bytes()};
  }

  [[nodiscard]] std::optional<std::string> fetch(const Place& place) const {
    const Storage& storage = *array_.storage_;
    if (place.extent.whole) return storage.read_whole(place.extent.key, place.extent.size);
    const auto index = array_.indexes_->read(storage, place.extent, metadata_.index_checksum);
    const std::optional extent = index ? array_.look_up(place, *index) : std::nullopt;
    if (!extent) return std::nullopt;
    std::string bytes(extent->size, '\0');
    storage.read(extent->key, extent->offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }

  const Array& array_;
  const Metadata& metadata_;
  std::unique_ptr<std::byte[]> values_;
  std::unique_ptr<std::byte[]> spare_;
};

Array::Array(std::shared_ptr<const Storage> storage, std::shared_ptr<ShardIndexes> indexes,
             std::string path, Metadata metadata)
    : storage_(std::move(storage)),
      indexes_(std::move(indexes)),
      path_(std::move(path)),
      metadata_(std::move(metadata)) {}

std::vector<Shape> Array::chunks_in(std::uint64_t band) const {
  std::vector<Shape> chunks;
  Shape chunk(metadata_.shape.size());
  chunk[0] = band;
  for (std::size_t axis = 1; axis > 0;) {
    chunks.push_back(chunk);
    for (axis = chunk.size() - 1; axis > 0; --axis) {
      if (++chunk[axis] * metadata_.chunk[axis] < metadata_.shape[axis]) break;
      chunk[axis] = 0;
    }
  }
  return chunks;
}

Array::Place Array::locate(const Shape& chunk) const {
  const bool sharded = !metadata_.chunks_per_shard.empty();
  std::string key = path_.empty() ? "" : path_ + '/';
  if (metadata_.prefixed_keys) key += 'c';
  std::size_t entry = 0;
  std::size_t entries = 1;
  for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
    const std::uint64_t side = sharded ? metadata_.chunks_per_shard[axis] : 1;
    if (axis > 0 || metadata_.prefixed_keys) key += metadata_.separator;
    key += std::to_string(chunk[axis] / side);
    entry = entry * side + chunk[axis] % side;
    entries *= side;
  }
  if (!sharded) return {{.key = std::move(key), .size = stored_limit(metadata_), .whole = true}};
  const std::size_t size =
      entries * sizeof(ChunkRange) + (metadata_.index_checksum ? kChecksumSize : 0);
  return {{std::move(key), metadata_.index_first ? 0 : -static_cast<std::int64_t>(size), size},
          entry};
}

std::vector<Array::Place> Array::places_of(Rows rows) const {
  std::vector<Place> places;
  if (rows.size() == 0 || metadata_.row_length() == 0) return places;
  const std::uint64_t height = metadata_.chunk[0];
  for (std::uint64_t band = rows.begin / height; band * height < rows.end; ++band) {
    for (const Shape& chunk : chunks_in(band)) places.push_back(locate(chunk));
  }
  return places;
}

std::optional<Extent> Array::look_up(const Place& place,
                                     const std::vector<ChunkRange>& index) const {
  const std::string& key = place.extent.key;
  // The index is too short only if the keys of two arrays coincide.
  const auto [offset, size] =
      place.entry < index.size() ? index[place.entry] : ChunkRange{.size = 0};
  if ((offset & size) == ChunkRange::kAbsent) return std::nullopt;
  if (offset >= kLongestShard || size > stored_limit(metadata_)) {
    fail_damaged(storage_->name_of(key), "the index of the shard is wrong");
  }
  return Extent{key, static_cast<std::int64_t>(offset), size};
}

void Array::add_extents(Rows rows, std::vector<Extent>& extents) const {
  for (Place& place : places_of(rows)) {
    if (const auto index = place.extent.whole ? nullptr : indexes_->find(place.extent.key)) {
      if (std::optional chunk = look_up(place, *index)) extents.push_back(std::move(*chunk));
    } else if (extents.empty() || extents.back().key != place.extent.key) {
      extents.push_back(std::move(place.extent));
    }
  }
}

bool Array::read_indexes(Rows rows) const {
  if (metadata_.chunks_per_shard.empty()) return false;
  bool any = false;
  for (const Place& place : places_of(rows)) {
    if (indexes_->find(place.extent.key) || !storage_->reads_in_parts(place.extent.key)) continue;
    any |= indexes_->read(*storage_, place.extent, metadata_.index_checksum) != nullptr;
  }
  return any;
}

void Array::prefetch(const Storage& storage, std::span<const Part> parts) {
  const auto ask = [&] {
    std::vector<Extent> extents;
    for (const auto& [array, rows] : parts) array->add_extents(rows, extents);
    storage.prefetch(extents);
  };
  ask();
  bool more = false;
  for (const auto& [array, rows] : parts) more |= array->read_indexes(rows);
  if (more) ask();
}

void Array::read(Rows rows, const std::function<void(std::span<const std::byte>)>& take) const {
  if (rows.begin > rows.end || rows.end > metadata_.shape[0]) {
    throw std::out_of_range("rows outside " + name());
  }
  const std::uint64_t row_bytes = metadata_.row_length() * metadata_.type.size;
  if (row_bytes == 0) return;
  const std::uint64_t height = metadata_.chunk[0];
  const std::uint64_t chunk_row_bytes = metadata_.chunk_bytes() / height;
  const bool whole_rows =
      std::equal(metadata_.shape.begin() + 1, metadata_.shape.end(), metadata_.chunk.begin() + 1);

  Loader loader(*this);
  std::vector<std::byte> piece;
  std::uint64_t asked = rows.begin;
  for (std::uint64_t row = rows.begin; row < rows.end;) {
    const std::uint64_t band = row / height;
    const std::uint64_t skipped = row % height;
    const std::uint64_t count = std::min(rows.end - row, height - skipped);
    if (storage_->is_remote() && asked < std::min(rows.end, row + kBandsAhead / 2 * height)) {
      const Part ahead{this, {asked, std::min(rows.end, (band + kBandsAhead) * height)}};
      prefetch(*storage_, {&ahead, 1});
      asked = ahead.rows.end;
    }
    row += count;

    if (!whole_rows) {
      piece.resize(count * row_bytes);
      fill(metadata_, piece);
      for (const Shape& chunk : chunks_in(band)) {
        const std::span values = loader.load(chunk);
        for (std::uint64_t index = 0; index < count && !values.empty(); ++index) {
          copy_part(metadata_, chunk, 1, &values[(skipped + index) * chunk_row_bytes],
                    chunk_row_bytes, &piece[index * row_bytes], row_bytes);
        }
      }
      take(piece);
    } else if (const std::span values = loader.load(chunks_in(band)[0]); !values.empty()) {
      take(values.subspan(skipped * row_bytes, count * row_bytes));
    } else {
      piece.resize(count * row_bytes);
      fill(metadata_, piece);
      take(piece);
    }
  }
}

}  // namespace lodestream::zarr::plain
