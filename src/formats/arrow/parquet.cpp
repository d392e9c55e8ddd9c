#include <arrow/io/file.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <optional>
#include <stdexcept>

#include "formats/arrow/leaf_reader.hpp"
#include "formats/arrow/module.hpp"

namespace lodestream::formats {
namespace {

using namespace pages;

std::shared_ptr<arrow::io::RandomAccessFile> open_file(const std::string& path) {
  PARQUET_ASSIGN_OR_THROW(auto file,
                          arrow::io::ReadableFile::Open(path, arrow::system_memory_pool()));
  return file;
}

std::shared_ptr<parquet::FileMetaData> read_metadata(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file) {
  return parquet::ParquetFileReader::Open(file, reader_properties())->metadata();
}

/// The type of a column's values where none is null.
void describe(const ColumnDescriptor& descriptor, Leaf& leaf) {
  using enum ScalarType;
  const LogicalType& logical = *descriptor.logical_type();
  const Physical::type physical = descriptor.physical_type();
  Column& column = leaf.column;
  if (logical.is_decimal() || physical == Physical::DOUBLE) {
    column.type = f64;
  } else if (logical.is_float16() || physical == Physical::FLOAT) {
    column.type = f32;
  } else if (physical == Physical::BOOLEAN) {
    column.type = u8;
  } else if (physical == Physical::INT32) {
    const int bits =
        logical.is_int() ? static_cast<const parquet::IntLogicalType&>(logical).bit_width() : 32;
    column.type = bits == 8 ? i8 : bits == 16 ? i16 : i32;
    if (is_unsigned(logical)) column.type = bits == 8 ? u8 : bits == 16 ? u16 : u32;
  } else if (physical == Physical::INT64 || physical == Physical::INT96) {
    column.type = is_unsigned(logical) ? u64 : i64;
  } else {
    column.kind = Column::Kind::text;
    leaf.binary = !logical.is_string() && !logical.is_enum() && !logical.is_JSON();
    leaf.geometry = logical.is_geometry() || logical.is_geography();
  }

  std::optional<LogicalType::TimeUnit::unit> unit;
  if (logical.is_timestamp())
    unit = static_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
  if (logical.is_time()) unit = static_cast<const parquet::TimeLogicalType&>(logical).time_unit();
  if (unit || physical == Physical::INT96) {
    column.unit = unit == LogicalType::TimeUnit::MILLIS   ? "ms"
                  : unit == LogicalType::TimeUnit::MICROS ? "us"
                                                          : "ns";
  }
  if (logical.is_date()) column.unit = "d";
}

class GroupCursor final : public ParquetFile::Cursor {
 public:
  GroupCursor(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
              const std::shared_ptr<parquet::FileMetaData>& metadata, int number,
              std::span<const Leaf> leaves)
      : metadata_(metadata != nullptr ? metadata : read_metadata(file)) {
    const Group group{file, *metadata_, number};
    for (const Leaf& leaf : leaves) readers_.push_back(std::make_unique<LeafReader>(group, leaf));
  }

  std::span<const Cells> read(std::uint64_t first, std::size_t count) override {
    cells_.clear();
    for (const auto& reader : readers_) reader->read(first, count, cells_);
    return cells_;
  }

 private:
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::vector<std::unique_ptr<LeafReader>> readers_;
  std::vector<Cells> cells_;
};

class ArrowParquet final : public ParquetFile {
 public:
  explicit ArrowParquet(const std::string& path)
      : path_(path), metadata_(read_metadata(open_file(path))) {}

  [[nodiscard]] std::vector<Leaf> leaves() const override {
    std::vector<Leaf> leaves;
    leaves.reserve(metadata_->num_columns());
    for (int index = 0; index < metadata_->num_columns(); ++index) leaves.push_back(leaf(index));
    return leaves;
  }

  [[nodiscard]] std::vector<std::uint64_t> group_rows() const override {
    std::vector<std::uint64_t> rows;
    rows.reserve(metadata_->num_row_groups());
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      rows.push_back(metadata_->RowGroup(group)->num_rows());
    }
    return rows;
  }

  [[nodiscard]] std::string metadata(const std::string& key) const override {
    const auto& entries = metadata_->key_value_metadata();
    const int index = entries != nullptr ? entries->FindKey(key) : -1;
    return index >= 0 ? entries->value(index) : "";
  }

  [[nodiscard]] std::unique_ptr<Cursor> open(int group,
                                             std::span<const Leaf> leaves) const override {
    return std::make_unique<GroupCursor>(open_file(path_), metadata_, group, leaves);
  }

  void forget_metadata() override { metadata_.reset(); }

 private:
  [[nodiscard]] Leaf leaf(int index) const {
    const ColumnDescriptor& descriptor = *metadata_->schema()->Column(index);
    Leaf leaf{.column = {descriptor.path()->ToDotString()}, .index = index};
    describe(descriptor, leaf);
    const std::string& top = metadata_->schema()->GetColumnRoot(index)->name();
    if (descriptor.max_repetition_level() > 0) {
      // The path of a list ends in two names that only the format cares for.
      auto path = descriptor.path()->ToDotVector();
      if (path.size() <= 3) leaf.column.name = top;
      const bool simple =
          descriptor.max_repetition_level() == 1 && leaf.column.kind != Column::Kind::text;
      leaf.length = simple ? first_length(index) : 0;
    } else if (top != leaf.column.name) {
      leaf.column.list = top;
    }

    bool nulls = false;
    bool exact_as_double = true;
    for (int number = 0; number < metadata_->num_row_groups(); ++number) {
      const auto group = metadata_->RowGroup(number);
      const auto chunk = group->ColumnChunk(index);
      if (group->num_rows() == 0) continue;
      const auto statistics = chunk->is_stats_set() ? chunk->statistics() : nullptr;
      // A page, packed and unpacked, and a dictionary; writers end each at about a mebibyte.
      const std::uint64_t pages =
          std::clamp<std::int64_t>(chunk->total_uncompressed_size(), 0, 1 << 20);
      leaf.memory = std::max(leaf.memory, 3 * pages);
      leaf.uniform &=
          __int128_t{chunk->num_values()} == __int128_t{group->num_rows()} * leaf.length;
      nulls |= !statistics || !statistics->HasNullCount() || statistics->null_count() > 0;
      if (descriptor.physical_type() == Physical::INT64 && statistics && statistics->HasMinMax()) {
        const auto& range = static_cast<const parquet::Int64Statistics&>(*statistics);
        const std::int64_t lowest = leaf.column.type == ScalarType::u64 ? 0 : -(1LL << 53);
        exact_as_double &=
            range.min() >= lowest && range.max() >= lowest && range.max() <= 1LL << 53;
      } else if (size_of(leaf.column.type) == 8 && (!statistics || statistics->num_values() > 0)) {
        exact_as_double = false;
      }
    }
    if (descriptor.max_repetition_level() == 0 && !leaf.uniform) {
      throw std::runtime_error("column " + leaf.column.name +
                               " does not have the file's number of rows");
    }
    // Integers have no NaN to stand for a null.
    const bool integer = leaf.column.kind == Column::Kind::number &&
                         leaf.column.type != ScalarType::f32 && leaf.column.type != ScalarType::f64;
    if (integer && nulls && descriptor.max_definition_level() > 0) {
      if (exact_as_double || leaf.length > 1) {
        leaf.column.type = ScalarType::f64;
      } else {
        leaf.column.kind = Column::Kind::text;
      }
    }
    return leaf;
  }

  /// The length of the first list of a column that is not empty, or 0.
  [[nodiscard]] std::size_t first_length(int index) const {
    const auto file = open_file(path_);
    const ColumnDescriptor& descriptor = *metadata_->schema()->Column(index);
    const int filled = list_level(descriptor);
    std::size_t length = 0;
    for (int number = 0; number < metadata_->num_row_groups() && length == 0; ++number) {
      if (metadata_->RowGroup(number)->num_rows() == 0) continue;
      const auto column =
          Group{file, *metadata_, number}.open(index, [](std::int64_t) { return false; });
      visit_physical(descriptor.physical_type(), [&]<class Type>(Type) {
        auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(*column);
        std::int16_t definition = 0;
        std::int16_t repetition = 0;
        typename Type::c_type value{};
        std::int64_t present = 0;
        while (length <= kMaxColumns &&
               reader.ReadBatch(1, &definition, &repetition, &value, &present) == 1 &&
               (repetition > 0 || length == 0)) {
          length += static_cast<int>(definition >= filled);
        }
      });
    }
    return length;
  }

  std::string path_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
};

}  // namespace

std::unique_ptr<ParquetFile> open_arrow_parquet(const std::string& path) {
  return std::make_unique<ArrowParquet>(path);
}

}  // namespace lodestream::formats
