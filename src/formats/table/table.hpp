#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scene/schema.hpp"

namespace lodestream::formats {

/// One value of each row. A list of fixed length is a column for each of its items.
struct Column {
  enum class Kind : std::uint8_t {
    number,   ///< of `type`
    text,     ///< whatever it looks like
    unknown,  ///< text that may all be numbers
  };

  std::string name;  ///< empty if the file gives none
  Kind kind = Kind::number;
  ScalarType type = ScalarType::f64;
  std::string unit{};
  std::string list{};  ///< the name of the list that it is an item of, if any
};

/// Appends a column for each of the `length` items of `list`, or `list` itself if it has one.
void add_columns(std::vector<Column>& columns, const Column& list, std::size_t length);

/// The values of one column in a batch: either numbers of the column's type, or texts.
struct Cells {
  const std::byte* numbers = nullptr;
  std::size_t stride = 0;  ///< bytes from one number to the next
  const std::string_view* texts = nullptr;
};

/// Some rows of a table. They last until the consumer returns.
struct Batch {
  std::size_t rows = 0;
  std::span<const Cells> columns;
  /// Where a row is in its file, such as "line 12". It may be slow.
  std::function<std::string(std::size_t row)> locate;
};

/// Rows in a batch at most: few enough to stay in the cache, whatever the number of columns.
[[nodiscard]] std::size_t batch_rows(std::size_t columns);

/// Files with more columns are refused.
inline constexpr std::size_t kMaxColumns = 4096;

/// A file as rows and columns, with no meaning given to them. Every format but LAS is read as one.
/// The file is open only while it is being read.
class Table {
 public:
  using Consumer = std::function<void(const Batch&)>;

  /// What the place of a column says where it has no name.
  enum class Order : std::uint8_t { any, xyz_first, pts };

  struct Description {
    std::filesystem::path path;
    std::vector<Column> columns{};
    std::uint64_t rows = 0;  ///< for text, an estimate that errs on the high side
    std::size_t parts = 0;
    std::uint64_t part_memory = 1 << 20;  ///< about the bytes that reading a part holds
    Order order = Order::any;
    char decimal_mark = '.';  ///< 0 if it may be a point or a comma
    std::string geometry{};   ///< the list that `crs` is about
    std::string crs{};
    bool degrees = false;
  };

  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  [[nodiscard]] const Description& about() const { return about_; }

  /// Hands over the rows of `part` in order. Calls may run together.
  virtual void read(std::size_t part, const Consumer& consume) const = 0;

  /// Hands over about `wanted` rows from all over the file, always the same ones. Malformed rows
  /// may be passed over.
  virtual void sample(std::size_t wanted, const Consumer& consume) const = 0;

 protected:
  explicit Table(Description about);

 private:
  Description about_;
};

}  // namespace lodestream::formats
