#pragma once

#include <algorithm>
#include <utility>

#include "base/file.hpp"
#include "formats/bytes.hpp"
#include "formats/formats.hpp"

namespace lodestream::formats::lines {

/// Rows in piles, which lie in a scratch file as far as they do not fit in memory.
class Piles {
 public:
  Piles(std::uint64_t rows, std::size_t row_size, std::size_t key_size, const OpenOptions& options)
      : file_(File::create_nameless(options.scratch)),
        piles_(1 + rows * (row_size + key_size) / std::min(options.memory / 4, kBestSize)),
        most_waiting_(options.memory / 4 / piles_.size()) {
    for (Pile& pile : piles_) pile.waiting.reserve(std::min(most_waiting_, kBestSize) + row_size);
  }

  [[nodiscard]] std::size_t count() const { return piles_.size(); }
  [[nodiscard]] std::uint64_t size(std::size_t index) const { return piles_[index].size; }

  void add(std::uint64_t hash, std::span<const std::byte> row) {
    Pile& pile = piles_[(static_cast<__uint128_t>(hash) * piles_.size()) >> 64];
    append(pile.waiting, row);
    pile.size += row.size();
    if (pile.waiting.size() < std::min(most_waiting_, kBestSize)) return;
    pile.pieces.emplace_back(written_, pile.waiting.size());
    file_.write(std::exchange(written_, written_ + pile.waiting.size()), pile.waiting);
    pile.waiting.clear();
  }

  /// Its rows in the order in which they came.
  void read(std::size_t index, Bytes& rows) const {
    const Pile& pile = piles_[index];
    rows.resize(pile.size);
    std::span<std::byte> rest = rows;
    for (const auto& [offset, size] : pile.pieces) {
      file_.read(offset, rest.first(size));
      rest = rest.subspan(size);
    }
    std::ranges::copy(pile.waiting, rest.begin());
  }

 private:
  static constexpr std::uint64_t kBestSize = 4 << 20;  // sorted within the cache

  struct Pile {
    Bytes waiting;
    std::vector<std::pair<std::uint64_t, std::size_t>> pieces;
    std::uint64_t size = 0;
  };

  File file_;
  std::vector<Pile> piles_;
  std::uint64_t most_waiting_;
  std::uint64_t written_ = 0;
};

}  // namespace lodestream::formats::lines
