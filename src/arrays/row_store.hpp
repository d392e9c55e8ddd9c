#pragma once

#include <memory>
#include <optional>

#include "arrays/cells.hpp"
#include "base/file.hpp"

namespace lodestream::arrays {

/// Rows that come in pieces, each in its owner's memory or in a file, and are read as one table.
/// A column has the type that holds its values in all pieces.
class RowStore {
 public:
  /// These match `columns` to those before by name. @throws Error if they differ.
  void lend(std::vector<ArrayColumn> columns, std::size_t count, std::shared_ptr<const void> owner);
  /// Copies the rows, in their own types, to a nameless file in `folder`.
  void spill(std::vector<ArrayColumn> columns, std::size_t count,
             const std::filesystem::path& folder, const Monitor& monitor);
  /// Call it after the last rows, before reading any.
  void flush();

  [[nodiscard]] const std::vector<formats::Column>& columns() const { return columns_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Hands over `count` rows from `first` on, in order. Calls may run together.
  void read(std::uint64_t first, std::uint64_t count,
            const formats::Table::Consumer& consume) const;
  /// All rows. It must not outlive this.
  [[nodiscard]] std::unique_ptr<formats::Table> table() const;

 private:
  /// One column of a piece in the file: numbers, or where each text ends and then the texts.
  struct Run {
    ScalarType type;
    std::uint64_t offset = 0;
  };
  struct Piece {
    std::uint64_t first = 0;
    std::size_t count = 0;
    std::vector<Run> runs{};
    std::vector<ArrayColumn> lent{};  ///< none if it is in the file
    std::shared_ptr<const void> owner{};
  };
  struct Waiting {
    formats::Bytes values;
    formats::Bytes text;
  };

  [[nodiscard]] std::vector<Run> admit(std::vector<ArrayColumn>& columns);
  void hold(const formats::Cells& cells, std::size_t column, std::size_t count);
  [[nodiscard]] formats::Cells cells_of(const Piece& piece, std::size_t column, std::size_t first,
                                        std::size_t count, CellBuffer& buffer) const;

  std::vector<formats::Column> columns_;
  std::vector<Piece> pieces_;
  std::uint64_t size_ = 0;
  std::optional<File> file_;
  std::uint64_t file_size_ = 0;
  // Of the last piece, which gathers small batches until it is written.
  std::vector<Waiting> waiting_;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace lodestream::arrays
