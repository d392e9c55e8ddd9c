#include "tiler/scratch.hpp"

#include <utility>

namespace lodestream::tiler {

Scratch::Scratch(std::size_t memory, std::filesystem::path folder, std::filesystem::path shown_as)
    : memory_(memory), folder_(std::move(folder)), shown_as_(std::move(shown_as)) {}

std::byte* Scratch::take_memory(std::size_t size) {
  const std::size_t at = taken_.fetch_add(size);
  return at + size <= memory_.size() ? memory_.data() + at : nullptr;
}

File Scratch::new_file() {
  return File::create_nameless(folder_, shown_as_);
}

}  // namespace lodestream::tiler
