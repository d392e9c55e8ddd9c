#include "engine/luxar_export/array.hpp"

#include <algorithm>
#include <bit>

namespace lodestream::engine::luxar_export {
namespace {

// The codec gives each byte plane of a chunk one block of zstd.
constexpr std::size_t kMostScalars = 1 << 17;

Json extension(const char* name, const Json& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

}  // namespace

Array::Array(const zarr::Destination& group, ArraySpec spec, std::size_t chunk_rows,
             zarr::ChunkCodec& codec)
    : destination_(group.child(spec.name)), spec_(std::move(spec)), codec_(&codec) {
  layout_.type = spec_.type;
  layout_.chunk_shape = spec_.row;
  const std::size_t scalars = layout_.chunk_length();
  row_size_ = scalars * size_of(spec_.type);
  layout_.chunk_shape.insert(layout_.chunk_shape.begin(),
                             std::min(chunk_rows, std::bit_floor(kMostScalars / scalars)));
  layout_.shape = layout_.chunk_shape;
  group.create_folder();
  destination_.create_folder();
}

void Array::append(std::span<const std::byte> rows) {
  size_ += rows.size();
  const std::size_t chunk_size = layout_.chunk_shape[0] * row_size_;
  while (!rows.empty()) {
    const auto part = rows.first(std::min(rows.size(), chunk_size - pending_.size()));
    rows = rows.subspan(part.size());
    if (part.size() == chunk_size) {
      write_chunk(part);
      continue;
    }
    pending_.insert(pending_.end(), part.begin(), part.end());
    if (pending_.size() < chunk_size) continue;
    write_chunk(pending_);
    pending_.clear();
  }
}

void Array::write_chunk(std::span<const std::byte> values) {
  const std::span<const std::byte> stored = codec_->encode_values(layout_, values);
  for (const std::byte byte : stored.last(zarr::kChecksumSize))
    digest_ = 1'000'003 * digest_ + std::to_integer<unsigned>(byte);
  File file =
      File::create(destination_.folder / layout_.shard_key(chunks_++), destination_.shown_as);
  file.write(0, stored);
  file.close();
}

Json Array::finish() {
  layout_.shape[0] = rows();
  if (chunks_ == 0) layout_.chunk_shape[0] = rows();
  if (!pending_.empty()) write_chunk(pending_);

  std::vector<Json> codecs = {extension("bytes", {{"endian", "little"}})};
  if (const std::size_t width = size_of(spec_.type); width > 1)
    codecs.push_back(extension("numcodecs.shuffle", {{"elementsize", width}}));
  codecs.push_back(extension("zstd", {{"level", 1}, {"checksum", false}}));
  codecs.push_back({{"name", "crc32c"}});
  Json document = {
      {"zarr_format", 3},
      {"node_type", "array"},
      {"data_type", zarr::type_name(spec_.type)},
      {"shape", Json::list(layout_.shape)},
      {"chunk_grid", extension("regular", {{"chunk_shape", Json::list(layout_.chunk_shape)}})},
      {"chunk_key_encoding", extension("default", {{"separator", "."}})},
      {"fill_value", 0},
      {"codecs", Json::list(codecs)},
      {"attributes", spec_.encoding ? Json{{"encoding", *spec_.encoding}} : Json()}};
  destination_.write_metadata(document.text());
  return document;
}

}  // namespace lodestream::engine::luxar_export
