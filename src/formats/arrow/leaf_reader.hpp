#pragma once

#include <arrow/memory_pool.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "formats/arrow/module.hpp"
#include "formats/arrow/page_stream.hpp"
#include "formats/bytes.hpp"

/// Parquet through its column readers, which hold one page at a time and can pass pages by.
namespace lodestream::formats::pages {

using parquet::ColumnDescriptor;
using parquet::LogicalType;
using Leaf = ParquetFile::Leaf;
using Physical = parquet::Type;

/// Calls `visitor` with the tag of the physical type.
template <class Visitor>
decltype(auto) visit_physical(Physical::type type, const Visitor& visitor) {
  // clang-format off
  switch (type) {
    case Physical::BOOLEAN:    return visitor(parquet::BooleanType{});
    case Physical::INT32:      return visitor(parquet::Int32Type{});
    case Physical::INT64:      return visitor(parquet::Int64Type{});
    case Physical::INT96:      return visitor(parquet::Int96Type{});
    case Physical::FLOAT:      return visitor(parquet::FloatType{});
    case Physical::DOUBLE:     return visitor(parquet::DoubleType{});
    case Physical::BYTE_ARRAY: return visitor(parquet::ByteArrayType{});
    default:                   return visitor(parquet::FLBAType{});
  }
  // clang-format on
}

inline bool is_unsigned(const LogicalType& logical) {
  return logical.is_int() && !static_cast<const parquet::IntLogicalType&>(logical).is_signed();
}

/// The definition level below which a list is null or empty, and so has a single level.
inline int list_level(const ColumnDescriptor& descriptor) {
  int level = descriptor.max_definition_level();
  for (const auto* node = descriptor.schema_node().get(); node != nullptr; node = node->parent()) {
    if (node->is_repeated()) return level;
    if (node->is_optional()) --level;
  }
  return 0;
}

inline parquet::ReaderProperties reader_properties() {
  parquet::ReaderProperties properties(arrow::system_memory_pool());
  properties.set_page_checksum_verification(true);
  return properties;
}

/// Arrow makes room for as many values as a dictionary says it has.
class CheckedPages final : public parquet::PageReader {
 public:
  explicit CheckedPages(std::unique_ptr<parquet::PageReader> pages) : pages_(std::move(pages)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    auto page = pages_->NextPage();
    if (page && page->type() == parquet::PageType::DICTIONARY_PAGE &&
        static_cast<const parquet::DictionaryPage&>(*page).num_values() / 8 > page->size()) {
      throw std::runtime_error("a dictionary counts more values than it can hold");
    }
    return page;
  }
  void set_max_page_header_size(std::uint32_t size) override {
    pages_->set_max_page_header_size(size);
  }

 private:
  std::unique_ptr<parquet::PageReader> pages_;
};

/// One row group of an open file.
struct Group {
  std::shared_ptr<arrow::io::RandomAccessFile> file;
  const parquet::FileMetaData& metadata;
  int number;

  /// Reads the pages of a column. Those for which `pass`, given their number of levels, is true
  /// are passed by unread.
  [[nodiscard]] std::shared_ptr<parquet::ColumnReader> open(
      int column, const std::function<bool(std::int64_t)>& pass) const {
    const auto chunk = metadata.RowGroup(number)->ColumnChunk(column);
    std::int64_t start = chunk->data_page_offset();
    if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
      start = std::min(start, chunk->dictionary_page_offset());
    }
    PARQUET_ASSIGN_OR_THROW(const std::int64_t size, file->GetSize());
    const auto stream = std::make_shared<PageStream>(file, start, size);
    // Arrow before version 3 compressed pages that it marked as plain.
    const bool always_compressed = metadata.writer_version().VersionLt(
        parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
    const ColumnDescriptor& descriptor = *metadata.schema()->Column(column);
    auto pages = parquet::PageReader::Open(stream, chunk->num_values(), chunk->compression(),
                                           reader_properties(), descriptor, always_compressed);
    pages->set_data_page_filter([stream, pass](const parquet::DataPageStats& page) {
      if (!pass(page.num_values)) return false;
      stream->pass_next();
      return true;
    });
    return parquet::ColumnReader::Make(
        &descriptor, std::make_unique<CheckedPages>(std::move(pages)), arrow::system_memory_pool());
  }
};

/// Reads one column of a row group. Lists have a "level" for each item; plain columns for each row.
class LeafReader {
 public:
  LeafReader(const Group& group, const Leaf& leaf)
      : leaf_(leaf),
        descriptor_(*group.metadata.schema()->Column(leaf.index)),
        list_level_(list_level(descriptor_)),
        item_size_(leaf.column.kind == Column::Kind::text ? 0 : size_of(leaf.column.type)) {
    reader_ = group.open(leaf.index, [this](std::int64_t levels) {
      page_end_ += levels;
      if (page_end_ <= wanted_) level_ = page_end_;
      return page_end_ <= wanted_;
    });
  }
  LeafReader(const LeafReader&) = delete;
  LeafReader& operator=(const LeafReader&) = delete;

  /// Appends the cells of each item to `into`.
  void read(std::uint64_t first, std::size_t count, std::vector<Cells>& into) {
    visit_physical(descriptor_.physical_type(), [&]<class Type>(Type) {
      auto& reader = static_cast<parquet::TypedColumnReader<Type>&>(*reader_);
      if (leaf_.uniform) {
        seek(reader, static_cast<std::int64_t>(first * leaf_.length));
      } else {
        while (row_ < first) fill(reader, std::min<std::uint64_t>(first - row_, 4096));
      }
      fill(reader, count);
    });
    if (item_size_ == 0) {
      texts_.clear();
      for (std::size_t start = 0; const std::size_t end : text_ends_) {
        texts_.push_back(std::string_view(text_).substr(start, end - start));
        start = end;
      }
      into.push_back({.texts = texts_.data()});
      return;
    }
    for (std::size_t item = 0; item < leaf_.length; ++item) {
      into.push_back({&numbers_[item * item_size_], leaf_.length * item_size_});
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw std::runtime_error("column " + leaf_.column.name + " " + problem);
  }

  template <class Type>
  void seek(parquet::TypedColumnReader<Type>& reader, std::int64_t level) {
    wanted_ = level;
    if (level >= page_end_) {
      reader.Skip(page_end_ - level_);
      level_ = page_end_;
      if (!reader.HasNext()) refuse("ends early");
    }
    level_ += reader.Skip(level - level_);
  }

  template <class Type>
  void fill(parquet::TypedColumnReader<Type>& reader, std::size_t rows) {
    using T = typename Type::c_type;
    const std::size_t length = leaf_.length;
    const std::size_t slots = rows * length;
    const bool repeated = descriptor_.max_repetition_level() > 0;
    const int defined = descriptor_.max_definition_level();
    numbers_.resize(slots * item_size_);
    values_.resize(slots * sizeof(T));
    definitions_.resize(slots);
    repetitions_.resize(slots);
    text_.clear();
    text_ends_.clear();
    auto* values = reinterpret_cast<T*>(values_.data());
    for (std::size_t slot = 0; slot < slots;) {
      // Each row that is left has one level at least.
      const std::size_t most = leaf_.uniform ? slots - slot : (slots - slot + length - 1) / length;
      std::int64_t present = 0;
      const std::int64_t levels =
          reader.ReadBatch(static_cast<std::int64_t>(most), definitions_.data(),
                           repetitions_.data(), values, &present);
      if (levels <= 0) refuse("ends early");
      level_ += levels;
      if (present == levels) {
        for (std::int64_t at = 0, item = static_cast<std::int64_t>(slot % length);
             repeated && at < levels; ++at) {
          if ((repetitions_[at] == 0) != (item == 0)) refuse("has lists of different lengths");
          if (std::cmp_equal(++item, length)) item = 0;
        }
        put(std::span<const T>(values, present), slot);
        slot += present;
        continue;
      }
      const T* next = values;
      for (std::int64_t at = 0; at < levels; ++at) {
        const bool no_list = definitions_[at] < list_level_;
        if (repeated && ((repetitions_[at] == 0) != (slot % length == 0) ||
                         (no_list && length > 1 && (leaf_.uniform || slot % length != 0)))) {
          refuse("has lists of different lengths");
        }
        if (definitions_[at] == defined) {
          put(std::span(next++, 1), slot++);
        } else {
          for (std::size_t item = 0; item < (no_list ? length : 1); ++item) put_null(slot++);
        }
      }
    }
    row_ += rows;
  }

  void put_null(std::size_t slot) {
    if (item_size_ == 0) {
      text_ends_.push_back(text_.size());
    } else if (leaf_.column.type == ScalarType::f32) {
      store(&numbers_[slot * item_size_], std::numeric_limits<float>::quiet_NaN());
    } else if (leaf_.column.type == ScalarType::f64) {
      store(&numbers_[slot * item_size_], std::numeric_limits<double>::quiet_NaN());
    } else {
      refuse("has nulls, although its statistics say not");
    }
  }

  template <class T>
  void put(std::span<const T> values, std::size_t slot) {
    if constexpr (std::is_floating_point_v<T>) {
      std::memcpy(&numbers_[slot * sizeof(T)], values.data(), values.size_bytes());
    } else if constexpr (std::is_same_v<T, parquet::Int96>) {
      for (const T& value : values) put_integer(parquet::Int96GetNanoSeconds(value), slot++);
    } else if constexpr (std::is_same_v<T, parquet::ByteArray>) {
      for (const T& value : values) put_bytes({value.ptr, value.len}, slot++);
    } else if constexpr (std::is_same_v<T, parquet::FLBA>) {
      const auto size = static_cast<std::size_t>(descriptor_.type_length());
      for (const T& value : values) put_bytes({value.ptr, size}, slot++);
    } else if (item_size_ != 0 && leaf_.column.type != ScalarType::f64) {
      visit(leaf_.column.type, [&]<class To>(To) {
        std::byte* to = &numbers_[slot * item_size_];
        for (const T value : values)
          store(std::exchange(to, to + sizeof(To)), static_cast<To>(value));
      });
    } else {
      const bool as_unsigned = is_unsigned(*descriptor_.logical_type());
      const __int128_t wrap = as_unsigned ? __int128_t{1} << (8 * sizeof(T)) : 0;
      for (const T value : values) put_integer(value < T{} ? value + wrap : value, slot++);
    }
  }

  void put_integer(__int128_t value, std::size_t slot) {
    if (item_size_ == 0) {
      text_ += value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                         : std::to_string(static_cast<std::uint64_t>(value));
      text_ends_.push_back(text_.size());
    } else if (leaf_.column.type == ScalarType::f64) {
      store(&numbers_[slot * item_size_], static_cast<double>(value) / divisor_);
    } else {
      std::memcpy(&numbers_[slot * item_size_], &value, item_size_);
    }
  }

  void put_bytes(std::span<const std::uint8_t> bytes, std::size_t slot) {
    constexpr std::size_t kMostText = 64 << 20;
    if (item_size_ == 0) {
      if (text_.size() + bytes.size() > kMostText) refuse("has values too long to read");
      text_.append(bytes.begin(), bytes.end());
      text_ends_.push_back(text_.size());
    } else if (leaf_.column.type == ScalarType::f32) {
      const auto half = load<_Float16>(std::as_bytes(bytes).data());
      store(&numbers_[slot * item_size_], static_cast<float>(half));
    } else {
      // A decimal, in two's complement with the high byte first.
      long double value = !bytes.empty() && bytes.front() >= 0x80 ? -1 : 0;
      for (const std::uint8_t byte : bytes) value = (value * 256) + byte;
      store(&numbers_[slot * item_size_], static_cast<double>(value) / divisor_);
    }
  }

  const Leaf& leaf_;
  const ColumnDescriptor& descriptor_;
  int list_level_;
  std::size_t item_size_;  ///< 0 for text
  double divisor_ =
      descriptor_.logical_type()->is_decimal() ? std::pow(10, descriptor_.type_scale()) : 1;
  std::shared_ptr<parquet::ColumnReader> reader_;
  std::int64_t level_ = 0;     ///< the next that `reader_` gives
  std::int64_t page_end_ = 0;  ///< the first level of the next page
  std::int64_t wanted_ = 0;    ///< pages that end by this level are passed over
  std::uint64_t row_ = 0;      ///< the next, where lists are not uniform
  Bytes values_;
  Bytes numbers_;
  std::vector<std::int16_t> definitions_;
  std::vector<std::int16_t> repetitions_;
  std::string text_;
  std::vector<std::size_t> text_ends_;
  std::vector<std::string_view> texts_;
};

}  // namespace lodestream::formats::pages
