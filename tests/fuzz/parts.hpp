// An input of the fuzzer is some files in a row, each after a line "@@@ NAME".
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "zarr/storage.hpp"

namespace lodestream::fuzz {

struct Part {
  std::string name;
  std::string_view bytes;
};

/// Hands `input` to the reader that the name of its first part calls for.
/// @throws Error if it is refused. Any other exception is a fault.
void try_input(std::string_view input);

/// A native store with the first part as its root. A part such as `0/nodes/count/0` has the plain
/// values of one chunk, and zeros stand for all the rest. They are coded and given checksums here,
/// since a changed byte would otherwise never get past those. `parts` must outlive the result.
[[nodiscard]] std::shared_ptr<zarr::Storage> store_of_values(std::span<const Part> parts);

/// Reads the first chunks of `shard`, after making its checksums right.
void read_resealed(std::string shard);

}  // namespace lodestream::fuzz
