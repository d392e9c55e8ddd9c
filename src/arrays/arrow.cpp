// The Arrow C data and stream interfaces: https://arrow.apache.org/docs/format/CDataInterface.html

#include <arrow/c/abi.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <set>
#include <utility>

#include "arrays/cells.hpp"
#include "base/fail.hpp"
#include "formats/table/names.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream {
namespace {

using formats::load;
using Columns = std::vector<ArrayColumn>;

constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

template <class Struct>
struct Released : Struct {
  Released() : Struct{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
};

const std::byte* buffer_of(const ArrowArray& array, std::int64_t index) {
  return static_cast<const std::byte*>(array.buffers[index]);
}

bool bit_at(const std::byte* bits, std::size_t index) {
  return (std::to_integer<unsigned>(bits[index / 8]) >> (index % 8) & 1) != 0;
}

// Of a column of numbers.
std::function<double(std::size_t)> numbers_of(const ArrayColumn& column) {
  if (column.number) return column.number;
  const auto* data = static_cast<const std::byte*>(column.data);
  const auto reader = [&]<class T>(T) -> std::function<double(std::size_t)> {
    return [data, stride = column.stride](std::size_t row) {
      return static_cast<double>(load<T>(data + row * stride));
    };
  };
  if (column.type == NumberType::f16) return reader(_Float16{});
  return visit(static_cast<ScalarType>(column.type), reader);
}

// Makes row `r` of `column` what its row `row_of(r)` was, or no value where that is negative.
void pick_rows(ArrayColumn& column, const std::function<std::int64_t(std::size_t)>& row_of) {
  if (column.text) {
    column.text = [row_of, text = std::move(column.text)](std::size_t row) {
      const std::int64_t from = row_of(row);
      return from < 0 ? std::string_view() : text(from);
    };
    return;
  }
  column.number = [row_of, number = numbers_of(column)](std::size_t row) {
    const std::int64_t from = row_of(row);
    return from < 0 ? kNoNumber : number(from);
  };
  const ScalarType type = formats::common_type(arrays::describe(column).type, ScalarType::f32);
  column.type = static_cast<NumberType>(type);
  column.data = nullptr;
  column.stride = 0;
}

// Makes row `r` of `column` what its row `first + r * step` was.
void skip_rows(ArrayColumn& column, std::size_t first, std::size_t step) {
  if (first == 0 && step == 1) return;
  if (column.text) {
    column.text = [=, text = column.text](std::size_t row) { return text(first + row * step); };
  } else if (column.number) {
    column.number = [=, at = column.number](std::size_t row) { return at(first + row * step); };
  } else if (column.data != nullptr) {
    column.data = static_cast<const std::byte*>(column.data) + first * column.stride;
    column.stride *= static_cast<std::ptrdiff_t>(step);
  }
}

// Where the text or the list of a row starts.
std::int64_t offset_at(const std::byte* offsets, bool wide, std::size_t row) {
  return wide ? load<std::int64_t>(offsets + 8 * row) : load<std::int32_t>(offsets + 4 * row);
}

std::optional<ArrayColumn> fixed_numbers(std::string_view format, const ArrowArray& array) {
  constexpr std::string_view kLetters = "CcSsIiLlfge";  // in the order of `NumberType`
  ArrayColumn column;
  if (format.size() == 1 && kLetters.find(format[0]) != kLetters.npos) {
    column.type = static_cast<NumberType>(kLetters.find(format[0]));
  } else if (format.size() >= 3 && format[0] == 't' && format[1] != 'i') {
    const char unit = format[2];
    const bool narrow = unit == 'D' || (format[1] == 't' && (unit == 's' || unit == 'm'));
    column.type = narrow ? NumberType::i32 : NumberType::i64;
    column.unit = unit == 'D' ? "d" : unit == 's' ? "s" : std::string{unit, 's'};
  } else {
    return std::nullopt;
  }
  column.data = buffer_of(array, 1);
  column.stride = column.type == NumberType::f16 ? 2 : size_of(arrays::describe(column).type);
  return column;
}

// `format` is d:PRECISION,SCALE or d:PRECISION,SCALE,BITS.
std::optional<ArrayColumn> decimals(std::string_view format, const ArrowArray& array) {
  format.remove_prefix(format.find(',') + 1);
  const std::size_t comma = format.find(',');
  const std::string_view bits = comma == format.npos ? "128" : format.substr(comma + 1);
  const auto digits = formats::parse_number(format.substr(0, comma));
  if (!digits) return std::nullopt;
  const auto read_as = [&]<class T>(T) {
    return ArrayColumn{
        .number = [data = buffer_of(array, 1), divisor = std::pow(10.0, *digits)](std::size_t row) {
          return static_cast<double>(load<T>(data + row * sizeof(T))) / divisor;
        }};
  };
  if (bits == "32") return read_as(std::int32_t{});
  if (bits == "64") return read_as(std::int64_t{});
  return bits == "128" ? std::optional(read_as(__int128_t{})) : std::nullopt;
}

// The values of an array without children, from the start of its buffers and whatever is null.
std::optional<ArrayColumn> plain_values(std::string_view format, const ArrowArray& array) {
  const auto chars = [](const std::byte* at) { return reinterpret_cast<const char*>(at); };
  if (format == "n") {
    return ArrayColumn{.type = NumberType::f32, .number = [](std::size_t) { return kNoNumber; }};
  }
  if (format == "b") {
    return ArrayColumn{.type = NumberType::u8,
                       .number = [bits = buffer_of(array, 1)](std::size_t row) {
                         return bit_at(bits, row) ? 1.0 : 0.0;
                       }};
  }
  if (format == "u" || format == "U") {
    return ArrayColumn{.text = [&array, chars, wide = format == "U"](std::size_t row) {
      const std::int64_t start = offset_at(buffer_of(array, 1), wide, row);
      return std::string_view(chars(buffer_of(array, 2)) + start,
                              offset_at(buffer_of(array, 1), wide, row + 1) - start);
    }};
  }
  if (format == "vu") {
    return ArrayColumn{.text = [&array, chars](std::size_t row) {
      constexpr std::int32_t kLongestInline = 12;
      const std::byte* view = buffer_of(array, 1) + 16 * row;
      const auto [size, prefix, buffer, offset] = load<std::array<std::int32_t, 4>>(view);
      return std::string_view(
          chars(size <= kLongestInline ? view + 4 : buffer_of(array, 2 + buffer) + offset), size);
    }};
  }
  return format.starts_with("d:") ? decimals(format, array) : fixed_numbers(format, array);
}

// Takes the arrays of one batch apart into columns.
class Flattener {
 public:
  explicit Flattener(std::function<void(const std::string&)> leave_out)
      : leave_out_(std::move(leave_out)) {}

  Columns flatten(const ArrowSchema& schema, const ArrowArray& array, const std::string& name) {
    Columns columns = contents(schema, array, name);
    const std::byte* valid = array.n_buffers > 0 ? buffer_of(array, 0) : nullptr;
    for (ArrayColumn& column : columns) {
      if (array.null_count != 0 && valid != nullptr && has_null(array)) {
        pick_rows(column, [valid](std::size_t row) {
          return bit_at(valid, row) ? static_cast<std::int64_t>(row) : -1;
        });
      }
      skip_rows(column, array.offset, 1);
    }
    return columns;
  }

 private:
  static bool has_null(const ArrowArray& array) {
    for (std::int64_t row = 0; array.null_count < 0 && row < array.length; ++row) {  // not counted
      if (!bit_at(buffer_of(array, 0), array.offset + row)) return true;
    }
    return array.null_count > 0;
  }

  Columns contents(const ArrowSchema& schema, const ArrowArray& array, const std::string& name) {
    const std::string_view format = schema.format;
    if (format == "+s") return fields(schema, array, name);
    if (format == "+l" || format == "+L" || format.starts_with("+w:")) {
      return items(schema, array, name);
    }
    std::optional<ArrayColumn> column = plain_values(format, array);
    if (!column) return left_out(name);
    column->name = name;
    if (schema.dictionary == nullptr) return {*column};
    Columns values = flatten(*schema.dictionary, *array.dictionary, name);
    for (ArrayColumn& value : values) {
      const NumberType type = value.type;
      pick_rows(value, [index = numbers_of(*column)](std::size_t row) {
        return static_cast<std::int64_t>(index(row));
      });
      if (array.dictionary->null_count == 0) value.type = type;
    }
    return values;
  }

  Columns fields(const ArrowSchema& schema, const ArrowArray& array, const std::string& name) {
    Columns columns;
    for (std::int64_t index = 0; index < schema.n_children; ++index) {
      const ArrowSchema& field = *schema.children[index];
      const std::string own = formats::to_utf8(field.name != nullptr ? field.name : "");
      for (ArrayColumn& column : flatten(field, *array.children[index],
                                         name.empty() ? own : fmt::format("{}.{}", name, own))) {
        if (!name.empty()) column.list = name;
        columns.push_back(std::move(column));
      }
    }
    return columns;
  }

  // A column for each item of lists that are all of one length, or null.
  Columns items(const ArrowSchema& schema, const ArrowArray& array, const std::string& name) {
    const std::string_view format = schema.format;
    const bool fixed = format.starts_with("+w:");
    const auto start = [&array, wide = format == "+L"](std::size_t row) {
      return offset_at(buffer_of(array, 1), wide, row);
    };
    std::size_t length = fixed ? formats::parse_count(format.substr(3)).value_or(0) : 0;
    for (std::int64_t row = array.offset; !fixed && row < array.offset + array.length; ++row) {
      if (array.null_count != 0 && buffer_of(array, 0) != nullptr &&
          !bit_at(buffer_of(array, 0), row))
        continue;
      const auto own = static_cast<std::size_t>(start(row + 1) - start(row));
      if (own == 0 || (length != 0 && own != length)) return left_out(name);
      length = own;
    }
    const Columns inner = flatten(*schema.children[0], *array.children[0], name);
    if (length == 0 || length * inner.size() > kMaxRecordSize) return left_out(name);
    Columns columns;
    for (std::size_t item = 0; item < length; ++item) {
      for (ArrayColumn column : inner) {
        if (fixed) {
          skip_rows(column, item, length);
        } else {
          const NumberType type = column.type;
          pick_rows(column, [=](std::size_t row) { return start(row) + std::int64_t(item); });
          column.type = type;
        }
        if (length * inner.size() > 1) {
          column.name = name.empty() ? name : fmt::format("{}_{}", name, columns.size());
          column.list = name;
        }
        columns.push_back(std::move(column));
      }
    }
    return columns;
  }

  Columns left_out(const std::string& name) {
    leave_out_(name);
    return {};
  }

  std::function<void(const std::string&)> leave_out_;
};

}  // namespace

struct ArrowReader::State {
  void check(int status) {
    if (status == 0) return;
    const char* cause = stream.get_last_error(&stream);
    fail("{}: its Arrow stream has failed: {}", arrays::kName,
         cause != nullptr ? formats::to_utf8(cause) : std::generic_category().message(status));
  }

  Released<ArrowArrayStream> stream;
  Released<ArrowSchema> schema;
  std::set<std::string> left_out;
  bool started = false;
};

ArrowReader::ArrowReader(ArrowArrayStream& stream) : state_(std::make_unique<State>()) {
  if (stream.release == nullptr) fail<UsageError>("{}: has been read already", arrays::kName);
  static_cast<ArrowArrayStream&>(state_->stream) = stream;
  stream.release = nullptr;
  state_->check(state_->stream.get_schema(&state_->stream, &state_->schema));
}

ArrowReader::~ArrowReader() = default;

bool ArrowReader::next(Rows& rows, Monitor& monitor) {
  std::shared_ptr<Released<ArrowArray>> array;
  while (!array || array->length == 0) {
    array = std::make_shared<Released<ArrowArray>>();
    state_->check(state_->stream.get_next(&state_->stream, array.get()));
    if (array->release == nullptr) return false;
  }
  Flattener flattener([&](const std::string& name) {
    if (!state_->left_out.insert(name).second) return;
    monitor.warn(fmt::format(
        "{}: column \"{}\" is left out: it is not a number, a text or a short list of one length",
        arrays::kName, formats::excerpt(name)));
  });
  rows = {.count = static_cast<std::size_t>(array->length),
          .columns = flattener.flatten(state_->schema, *array, ""),
          .continues = std::exchange(state_->started, true),
          .owner = array};
  return true;
}

}  // namespace lodestream
