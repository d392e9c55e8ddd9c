#pragma once

#include <filesystem>
#include <span>

#include "formats/bytes.hpp"
#include "formats/lines/branches.hpp"

namespace lodestream::formats::lines {

/// Which track comes from which, by the parents that they name.
class Lineages {
 public:
  /// What a track has in the column of parents. Tables say "none" with nothing, a negative number
  /// or the track's own id, and those that use none of these say it with 0.
  enum class Parent : std::uint8_t { none, zero, named };

  struct Track {
    std::uint64_t name;  ///< a hash
    std::uint64_t parent_name;
    double start;
    std::uint32_t tag;  ///< after `connect`, that of its first ancestor
    Parent claim;
    std::uint32_t row = 0;
    std::uint32_t parent = kNobody;
    std::uint32_t first_daughter = kNobody;
    std::uint32_t next_sister = kNobody;
  };

  Lineages(std::filesystem::path path, std::size_t row_size, std::uint64_t rows,
           std::uint64_t memory);

  void add(Track track, const std::byte* first_row);
  /// Call it after the last `add`. If `timed`, a parent has to start before its daughters. Returns
  /// the number of tracks whose parent is not found.
  std::uint64_t connect(bool timed);

  /// Null if there is none.
  [[nodiscard]] const Track* find(std::uint64_t name) const;
  [[nodiscard]] const Track& operator[](std::uint32_t index) const { return tracks_[index]; }
  [[nodiscard]] const std::byte* first_row(const Track& track) const {
    return &rows_[track.row * row_size_];
  }

 private:
  void hand_down_tags();

  std::filesystem::path path_;
  std::size_t row_size_;
  std::uint64_t most_tracks_;
  std::uint64_t count_ = 0;
  std::vector<Track> tracks_;
  Bytes rows_;
};

}  // namespace lodestream::formats::lines
