#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/table/labels.hpp"
#include "formats/table/layout.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats {

/// Turns the rows of one table into records. Each thread needs its own.
class Packer {
 public:
  /// `labels` has an entry for each field; `number` is the table's place among the files.
  Packer(const Schema& schema, const Table& table, std::span<const Route> routes,
         std::span<const std::unique_ptr<Labels>> labels, std::string_view sequence,
         std::uint32_t number);

  /// Writes a record at `into` for each usable row among `count` of `batch` from `first` on, and
  /// returns how many. There must be room for `count`.
  std::size_t pack(const Batch& batch, std::size_t first, std::size_t count, std::byte* into);

  /// The rows so far that were not usable. Empty ones do not count.
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }
  /// The highest value of any colour channel so far.
  [[nodiscard]] double brightest() const { return brightest_; }

 private:
  struct Rows {
    const Batch& batch;
    std::size_t first;
    std::size_t count;
    std::byte* records;
  };

  [[nodiscard]] Cells cells_of(const Route& route, const Rows& rows) const;
  [[nodiscard]] bool holds_text(const Route& route) const;
  /// Whether the numbers of `route` go into the records as they are, which `put_copies` sees to.
  [[nodiscard]] bool is_copy(const Route& route, const Rows& rows) const;
  [[nodiscard]] std::size_t offset_of(const Route& route) const;
  void put_copies(const Rows& rows) const;
  void put_numbers(const Route& route, const Rows& rows) const;
  /// Whether decimal coordinates in text are to be stored as integers.
  [[nodiscard]] bool on_grid() const;
  /// Returns whether it found a row unusable.
  bool put_on_grid(const Route& route, const Rows& rows);
  void put_texts(const Route& route, const Rows& rows) const;
  void put_constants(const Rows& rows) const;
  void note_colors(const std::byte* records, std::size_t count);
  [[nodiscard]] bool is_empty(const Rows& rows, std::size_t row) const;
  [[noreturn]] void refuse(const Route& route, const Rows& rows, std::size_t row,
                           std::string_view problem, bool may_retry, bool too_varied = false) const;

  const Schema& schema_;
  const Table::Description& about_;
  std::span<const Route> routes_;
  std::span<const std::unique_ptr<Labels>> labels_;
  bool from_text_;
  const Field* color_ = nullptr;  ///< null unless this table has colour
  /// What no column fills: the file's number, and the attributes that only other files have.
  Bytes blank_;
  struct Gap {
    std::size_t offset, size;
  };
  std::vector<Gap> gaps_;
  std::vector<std::uint8_t> usable_;
  std::vector<double> coordinates_;
  std::uint64_t dropped_ = 0;
  double brightest_ = 0;
};

}  // namespace lodestream::formats
