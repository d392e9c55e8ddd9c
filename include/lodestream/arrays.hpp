#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lodestream/build.hpp"

struct ArrowArrayStream;

namespace lodestream {

class Cluster;

enum class NumberType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, f16 };

/// One value of each row, in the caller's memory. It has either `data`, `number` or `text`.
/// The functions may be called from several threads at once.
struct ArrayColumn {
  /// Empty in a table without names. A name says what a column is, as in a file's header.
  std::string name{};
  NumberType type = NumberType::f64;
  const void* data = nullptr;  ///< the first row's number, which need not be aligned
  std::ptrdiff_t stride = 0;   ///< bytes from one row to the next; it may be 0 or negative
  bool big_endian = false;
  /// A value that `type` holds. NaN stands for none.
  std::function<double(std::size_t row)> number{};
  /// UTF-8 that lasts as long as the rows.
  std::function<std::string_view(std::size_t row)> text{};
  /// Such as `position`, for the columns `position_0` to `position_2`.
  std::string list{};
  std::string unit{};
};

/// A batch of points, splats or vertices, or a stretch of one.
///
/// | Kind | Its columns |
/// |---|---|
/// | Any | The position, which is found as in a table; `red`, `green` and `blue` |
/// | Points, lines | Any other is an attribute, or a dimension |
/// | Splats | `scales` or `scales_0` to `_2`, standard deviations; `rotations_0` to `_3`, w first;
/// `opacities`; `harmonics_0` and on, the red, green and blue of each in turn; one dimension | |
/// Mesh | `normals_0` to `_2`. Any other of numbers is an attribute |
struct Rows {
  std::size_t count = 0;
  /// Every batch has the same names, in any order and of any type.
  std::vector<ArrayColumn> columns{};
  /// The rows of the batch, from 0, that each of `link_count` edges or faces joins: two columns for
  /// lines, and three or more for a mesh. Lines without any run through their batch in order.
  std::vector<ArrayColumn> links{};
  std::size_t link_count = 0;
  /// They belong to the same batch as the rows before.
  bool continues = false;
  /// Keeps alive what the columns point to.
  std::shared_ptr<const void> owner{};
};

/// Builds a store of one layer from rows in memory, however many there are in all:
///
///     Builder builder("scan.zarr", {});
///     while (const std::optional<Rows> rows = scanner.next()) builder.add(*rows, monitor);
///     builder.finish(monitor);
///
/// Points give the same store however they are cut into batches. The kind is `BuildOptions::kind`,
/// or else follows from the links. With `BuildOptions::sequence`, each batch is a step. A batch of
/// lines or of a mesh must fit in `BuildOptions::memory`. Bad input throws `Error`, after which the
/// builder is of no more use.
class Builder {
 public:
  /// Refuses an output that is in the way.
  Builder(const std::filesystem::path& output, const BuildOptions& options);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Copies `rows` to a nameless file beside the store, so that their memory may be used again.
  void add(const Rows& rows, const Monitor& monitor);
  /// Copies nothing: the values must stay as they are until `finish` returns.
  void lend(Rows rows);
  /// Call it once. The store appears whole or not at all.
  /// With a `cluster`, this process only sorts the rows, and its workers do the rest.
  void finish(Monitor& monitor, Cluster* cluster = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The batches of a table, from the Arrow C stream interface. Nothing is copied.
class ArrowReader {
 public:
  /// Takes over `stream`. @throws Error
  explicit ArrowReader(ArrowArrayStream& stream);
  ~ArrowReader();
  ArrowReader(const ArrowReader&) = delete;
  ArrowReader& operator=(const ArrowReader&) = delete;

  /// False at the end. Warns once of each column that it leaves out. @throws Error
  [[nodiscard]] bool next(Rows& rows, Monitor& monitor);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lodestream
