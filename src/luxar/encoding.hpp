#pragma once

#include <cstdint>
#include <vector>

#include "luxar/attributes.hpp"
#include "zarr/plain/metadata.hpp"

namespace lodestream::luxar {

/// How the stored scalars of an array stand for its values.
struct Encoding {
  enum class Form : std::uint8_t {
    direct,     ///< They are the values.
    broadcast,  ///< The one stored row stands for all; `table` may have it too.
    lookup,     ///< They pick entries of `table`.
    /// The rest are codes u for y = low + u / top * extent, and the value is y, or:
    linear,
    expm1,
    signed_expm1,  ///< sign(y) * expm1(|y|)
    exp,
  };
  struct Scale {
    double low = 0;
    double extent = 1;
  };

  Form form = Form::direct;
  std::uint64_t rows = 0;
  std::size_t columns = 1;         ///< values in a decoded row
  zarr::plain::ScalarType origin;  ///< of the values that were encoded

  std::vector<double> table;
  std::size_t entry_length = 1;

  std::vector<Scale> scales;  ///< taken in turn
  double top = 1;
  bool zero_level = false;  ///< Code 0 is the value 0, and u counts from code 1.
};

/// Reads the `encoding` attribute of an array, which must not be `array_ref`. @throws Error
[[nodiscard]] Encoding parse_encoding(const Attributes& encoding,
                                      const zarr::plain::Metadata& stored);

}  // namespace lodestream::luxar
