#include "zarr/plain/metadata.hpp"

#include <hwy/base.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "zarr/plain/hierarchy.hpp"
#include "zarr/storage.hpp"

namespace lodestream::zarr::plain {
namespace {

using nlohmann::json;

constexpr std::pair<std::string_view, Compressor> kCompressors[] = {
    {"blosc", Compressor::blosc},  {"zstd", Compressor::zstd}, {"gzip", Compressor::deflate},
    {"zlib", Compressor::deflate}, {"lz4", Compressor::lz4},   {"bz2", Compressor::bz2},
    {"lzma", Compressor::lzma}};

constexpr std::string_view kDelta = "luxar_delta_v1";

/// In doubles, which cannot overflow here and are exact below the limits.
double product(std::span<const std::uint64_t> sides) {
  return std::accumulate(sides.begin(), sides.end(), 1.0, std::multiplies<double>());
}

const json& settings_of(const json& named) {
  static const json kNone = json::object();
  return named.contains("configuration") ? named["configuration"] : kNone;
}

class Parser {
 public:
  explicit Parser(const std::string& place) : place_(place) {}

  Metadata parse(const json& document) {
    out_.shape = shape_of(document.at("shape"));
    if (out_.shape.empty() || out_.shape.size() > kMaxRank) {
      unsupported(fmt::format("an array of {} axes", out_.shape.size()));
    }
    document.at("zarr_format") == 2 ? version_2(document) : version_3(document);
    check_sizes();
    take_fill(document.at("fill_value"));
    return std::move(out_);
  }

 private:
  [[noreturn]] void unsupported(const std::string& what) const {
    fail("{}: {} is not supported; write the store with the default settings", place_, what);
  }

  [[nodiscard]] Shape shape_of(const json& list) const {
    if (!list.is_array() || !std::ranges::all_of(list, &json::is_number_unsigned)) {
      fail_damaged(place_, "a shape is not a list of counts");
    }
    return list.get<Shape>();
  }

  [[nodiscard]] Shape chunk_of(const json& list) const {
    Shape chunk = shape_of(list);
    if (chunk.size() != out_.shape.size()) fail_damaged(place_, "its chunks do not fit its shape");
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      if (chunk[axis] == 0 && out_.shape[axis] > 0) fail_damaged(place_, "its chunks are empty");
      chunk[axis] = std::max<std::uint64_t>(chunk[axis], 1);
    }
    return chunk;
  }

  void take_type(const std::string& name, char kind, std::size_t size) {
    const bool known = kind == 'u' || kind == 'i' || (kind == 'f' && size > 1);
    if (!known || size > 8 || !std::has_single_bit(size)) {
      unsupported(fmt::format("the data type {:.40?}", name));
    }
    out_.type = {kind, size};
  }

  void take_separator(const std::string& separator) {
    if (separator != "." && separator != "/") fail_damaged(place_, "unknown chunk separator");
    out_.separator = separator[0];
  }

  void take_delta(const json& settings) {
    const bool repeated = out_.delta_columns != 0;
    out_.delta_columns = settings.at("cols").is_number_unsigned() ? settings.value("cols", 0UL) : 0;
    if (repeated || out_.delta_columns == 0 || out_.type.kind != 'u' || out_.type.size > 2 ||
        settings.at("bits") != 8 * out_.type.size) {
      fail_damaged(place_, "its delta filter does not fit its data");
    }
  }

  void take_shuffle(const json& settings) {
    if (out_.shuffled || out_.compressor != Compressor::none || out_.checksum ||
        settings.at("elementsize") != out_.type.size) {
      unsupported("this use of the shuffle codec");
    }
    out_.shuffled = true;
  }

  void take_compressor(std::string_view name) {
    if (name.starts_with("numcodecs.")) name.remove_prefix(name.find('.') + 1);
    const auto* known =
        std::ranges::find(kCompressors, name, [](const auto& entry) { return entry.first; });
    if (known == std::end(kCompressors)) unsupported(fmt::format("the codec {:.40?}", name));
    if (out_.compressor != Compressor::none || out_.checksum) unsupported("this chain of codecs");
    out_.compressor = known->second;
  }

  void version_2(const json& document) {
    const std::string type = document.at("dtype");
    if (type.size() != 3) unsupported(fmt::format("the data type {:.40?}", type));
    take_type(type, type[1], type[2] - '0');
    out_.big_endian = type[0] == '>';
    out_.chunk = chunk_of(document.at("chunks"));
    if (document.at("order") != "C" && out_.shape.size() > 1) unsupported("Fortran order");
    take_separator(document.value("dimension_separator", "."));
    if (document.contains("filters")) {
      for (const json& filter : document["filters"]) {
        const std::string name = filter.at("id");
        if (name == "shuffle") {
          take_shuffle(filter);
        } else if (name == kDelta && !out_.shuffled) {
          take_delta(filter);
        } else {
          unsupported(fmt::format("the filter {:.40?}", name));
        }
      }
    }
    const json& compressor = document.at("compressor");
    if (!compressor.is_null()) take_compressor(compressor.at("id").get<std::string>());
  }

  void version_3(const json& document) {
    const std::string type = document.at("data_type");
    const std::size_t digits = std::min(type.find_first_of("123456789"), type.size());
    take_type(type, type[0], number_in<std::size_t>(type.substr(digits)).value_or(0) / 8);
    const json& grid = document.at("chunk_grid");
    if (grid.at("name") != "regular") unsupported("an irregular grid of chunks");
    out_.chunk = chunk_of(settings_of(grid).at("chunk_shape"));
    const json& keys = document.at("chunk_key_encoding");
    out_.prefixed_keys = keys.at("name") == "default";
    if (!out_.prefixed_keys && keys.at("name") != "v2") unsupported("its encoding of chunk keys");
    take_separator(settings_of(keys).value("separator", out_.prefixed_keys ? "/" : "."));
    if (document.contains("storage_transformers") && !document["storage_transformers"].empty()) {
      unsupported("a storage transformer");
    }
    const json& codecs = document.at("codecs");
    const bool sharded = codecs.size() == 1 && codecs.at(0).at("name") == "sharding_indexed";
    if (sharded) take_shards(settings_of(codecs[0]));
    take_codecs(sharded ? settings_of(codecs[0]).at("codecs") : codecs);
  }

  void take_shards(const json& settings) {
    out_.chunks_per_shard = std::exchange(out_.chunk, chunk_of(settings.at("chunk_shape")));
    for (std::size_t axis = 0; axis < out_.chunk.size(); ++axis) {
      std::uint64_t& side = out_.chunks_per_shard[axis];
      if (side % out_.chunk[axis] != 0) fail_damaged(place_, "its chunks do not fit its shards");
      side /= out_.chunk[axis];
    }
    out_.index_first = settings.value("index_location", "end") == "start";
    for (const json& codec : settings.at("index_codecs")) {
      if (codec.at("name") == "crc32c") {
        out_.index_checksum = true;
      } else if (codec.at("name") != "bytes" || settings_of(codec).value("endian", "") == "big") {
        unsupported("this form of shard index");
      }
    }
  }

  void take_codecs(const json& codecs) {
    bool in_bytes = false;
    for (const json& codec : codecs) {
      const std::string name = codec.at("name");
      if (!in_bytes && name == kDelta) {
        take_delta(settings_of(codec));
      } else if (!in_bytes && name == "bytes") {
        in_bytes = true;
        out_.big_endian = settings_of(codec).value("endian", "little") == "big";
      } else if (!in_bytes) {
        unsupported(fmt::format("the codec {:.40?}", name));
      } else if (name == "numcodecs.shuffle") {
        take_shuffle(settings_of(codec));
      } else if (name == "crc32c" && !out_.checksum) {
        out_.checksum = true;
      } else {
        take_compressor(name);
      }
    }
    if (!in_bytes) fail_damaged(place_, "it lacks the codec \"bytes\"");
  }

  void check_sizes() const {
    const auto at_most = [&](double size, std::uint64_t limit, const char* what) {
      if (size <= static_cast<double>(limit)) return;
      fail("{}: {:g} {} are past the limit of {}; the store is damaged, or needs other chunks",
           place_, size, what, limit);
    };
    double chunks = 1;
    double row = out_.type.size;
    for (std::size_t axis = 0; axis < out_.shape.size(); ++axis) {
      const double side = std::max<std::uint64_t>(out_.shape[axis], 1);
      chunks *= std::ceil(side / out_.chunk[axis]);
      if (axis > 0) row *= side;
    }
    at_most(row, kMaxRowBytes, "bytes in a row");
    at_most(product(out_.chunk) * out_.type.size, kMaxChunkBytes, "bytes in a chunk");
    at_most(chunks, kMaxChunks, "chunks");
    at_most(product(out_.chunks_per_shard), kMaxChunks, "chunks in a shard");
    if (out_.delta_columns != 0 && out_.chunk_bytes() / out_.type.size % out_.delta_columns != 0) {
      fail_damaged(place_, "its delta filter does not fit its chunks");
    }
  }

  void take_fill(const json& fill) {
    const auto set = [&](auto value) { std::memcpy(out_.fill.data(), &value, sizeof value); };
    if (fill.is_null()) return;
    if (out_.type.kind != 'f') {
      if (!fill.is_number_integer()) fail_damaged(place_, "its fill value is not an integer");
      return set(fill.get<std::uint64_t>());
    }
    const std::string word = fill.is_string() ? fill.get<std::string>() : "";
    const bool in_bits = word.starts_with("0x");
    const auto bits = in_bits ? number_in<std::uint64_t>(word.substr(2), 16) : std::nullopt;
    if (bits) return set(*bits);
    // The words are NaN, Infinity and -Infinity.
    const std::optional value = fill.is_string() ? number_in<double>(word) : fill.get<double>();
    if (!value) fail_damaged(place_, "its fill value is not a number");
    if (out_.type.size == 8) return set(*value);
    if (out_.type.size == 4) return set(static_cast<float>(*value));
    set(hwy::F16FromF64(*value));
  }

  const std::string& place_;
  Metadata out_;
};

}  // namespace

std::uint64_t Metadata::row_length() const {
  return product(std::span(shape).subspan(1));
}

std::uint64_t Metadata::chunk_bytes() const {
  return product(chunk) * type.size;
}

Metadata parse_metadata(const nlohmann::json& document, const std::string& place) {
  try {
    return Parser(place).parse(document);
  } catch (const json::exception& error) {
    fail_damaged(place, fmt::format("bad array metadata ({})", reason_of(error)));
  }
}

}  // namespace lodestream::zarr::plain
