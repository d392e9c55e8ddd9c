#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "formats/arrow/module.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

class ArrowSplitter final : public Splitter {
 public:
  ArrowSplitter(char delimiter, std::size_t columns, std::size_t capacity)
      : capacity_(capacity),
        parser_(arrow::system_memory_pool(), options(delimiter), static_cast<int>(columns), -1,
                static_cast<int>(capacity)) {}

  Result split(std::string_view text, std::span<std::string_view> cells) override {
    malformed_ = nullptr;
    std::uint32_t bytes = 0;
    const arrow::Status status = parser_.ParseFinal(text, &bytes);
    if (malformed_ != nullptr) return {0, static_cast<std::size_t>(malformed_ - text.data()), true};
    if (!status.ok()) throw std::runtime_error(status.message());
    for (int column = 0; column < parser_.num_cols(); ++column) {
      std::string_view* cell = &cells[column * capacity_];
      std::ignore = parser_.VisitColumn(
          column, [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
            const std::string_view value(reinterpret_cast<const char*>(data), size);
            *cell++ = quoted ? value : trimmed(value);
            return arrow::Status::OK();
          });
    }
    return {static_cast<std::size_t>(parser_.num_rows()), bytes};
  }

 private:
  arrow::csv::ParseOptions options(char delimiter) {
    arrow::csv::ParseOptions options;
    options.delimiter = delimiter;
    options.newlines_in_values = true;
    options.invalid_row_handler = [this, delimiter](const arrow::csv::InvalidRow& row) {
      const auto is_filler = [&](char c) { return c == delimiter || is_blank(c); };
      if (is_comment(row.text) || std::ranges::all_of(row.text, is_filler)) {
        return arrow::csv::InvalidRowResult::Skip;
      }
      malformed_ = row.text.data();
      return arrow::csv::InvalidRowResult::Error;
    };
    return options;
  }

  std::size_t capacity_;
  const char* malformed_ = nullptr;
  arrow::csv::BlockParser parser_;
};

}  // namespace

std::unique_ptr<Splitter> make_arrow_splitter(char delimiter, std::size_t columns,
                                              std::size_t capacity) {
  return std::make_unique<ArrowSplitter>(delimiter, columns, capacity);
}

extern "C" [[gnu::visibility("default")]] const ArrowModule kLodestreamArrow{make_arrow_splitter,
                                                                             open_arrow_parquet};

}  // namespace lodestream::formats
