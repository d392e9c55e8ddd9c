#pragma once

#include <atomic>
#include <filesystem>
#include <span>

#include "base/file.hpp"
#include "base/pages.hpp"

namespace lodestream::tiler {

/// Where records wait between two stages: in memory while it lasts, then in nameless files.
class Scratch {
 public:
  /// Errors in writing to `folder` speak of `shown_as`.
  Scratch(std::size_t memory, std::filesystem::path folder, std::filesystem::path shown_as);

  /// Null if not enough is left. Thread-safe.
  [[nodiscard]] std::byte* take_memory(std::size_t size);
  [[nodiscard]] std::span<const std::byte> memory() const { return memory_.bytes(); }
  /// `rewind` gives back all the memory that has been taken since `mark`.
  [[nodiscard]] std::size_t mark() const { return taken_; }
  void rewind(std::size_t mark) { taken_ = mark; }
  /// A file that vanishes when it is closed. Thread-safe.
  [[nodiscard]] File new_file();

 private:
  Pages memory_;
  std::atomic<std::size_t> taken_ = 0;
  std::filesystem::path folder_;
  std::filesystem::path shown_as_;
};

}  // namespace lodestream::tiler
