#include "zarr/array_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace lodestream::zarr {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 10> kTypeNames = {
    "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64", "float32", "float64"};

Json extension(const char* name, const Json& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

}  // namespace

std::size_t ArrayLayout::chunk_length() const {
  std::size_t length = 1;
  for (const std::uint64_t extent : chunk_shape) length *= extent;
  return length;
}

std::size_t ArrayLayout::chunks_per_shard() const {
  std::size_t chunks = shard_rows / chunk_shape[0];
  for (std::size_t axis = 1; axis < shape.size(); ++axis) chunks *= shape[axis] / chunk_shape[axis];
  return chunks;
}

std::string ArrayLayout::shard_key(std::uint64_t shard) const {
  std::string key = fmt::format("c.{}", shard);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) key += ".0";
  return key;
}

std::string ArrayLayout::metadata() const {
  const Json bytes = extension("bytes", {{"endian", "little"}});
  const Json checksum = {{"name", "crc32c"}};
  const std::size_t width = size_of(type);

  Json codecs = Json::array();
  if (delta) {
    const char kind = type_name(type).front();
    codecs.push_back(extension("numcodecs.delta", {{"dtype", fmt::format("<{}{}", kind, width)}}));
  }
  codecs.push_back(bytes);
  if (width > 1) codecs.push_back(extension("numcodecs.shuffle", {{"elementsize", width}}));
  codecs.push_back(extension("zstd", {{"level", 1}, {"checksum", false}}));
  codecs.push_back(checksum);

  auto shard_shape = shape;
  shard_shape[0] = shard_rows;
  const Json sharding = extension("sharding_indexed", {{"chunk_shape", chunk_shape},
                                                       {"codecs", codecs},
                                                       {"index_codecs", {bytes, checksum}},
                                                       {"index_location", "end"}});
  const Json document = {{"zarr_format", 3},
                         {"node_type", "array"},
                         {"data_type", type_name(type)},
                         {"shape", shape},
                         {"chunk_grid", extension("regular", {{"chunk_shape", shard_shape}})},
                         {"chunk_key_encoding", extension("default", {{"separator", "."}})},
                         {"fill_value", 0},
                         {"codecs", Json::array({sharding})}};
  return document.dump();
}

std::string_view type_name(ScalarType type) {
  return kTypeNames[static_cast<std::size_t>(type)];
}

std::optional<ScalarType> type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) return std::nullopt;
  return static_cast<ScalarType>(found - kTypeNames.begin());
}

}  // namespace lodestream::zarr
