#pragma once

#include <istream>
#include <memory>
#include <span>
#include <streambuf>

#include "formats/las/fields.hpp"
#include "formats/las/laz.hpp"

struct laszip_point;  // NOLINT(readability-identifier-naming): LASzip's own

namespace lodestream::formats::las {

/// LASzip, made to decode a single chunk. Its interface takes only whole files, so it is shown a
/// file of one chunk: `prefix`, then the chunk's bytes. Bad data throws `Undecodable`.
class LaszipDecoder {
 public:
  [[nodiscard]] static Bytes prefix(const Compression& compression);

  LaszipDecoder(const Compression& compression, std::streambuf& file);

  void decode(std::byte* record);

 private:
  PointFormat format_;
  std::istream stream_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  laszip_point* point_ = nullptr;
};

/// `encode_chunk`, by LASzip.
[[nodiscard]] Bytes laszip_encode(const Compression& compression,
                                  std::span<const std::byte> records);

}  // namespace lodestream::formats::las
