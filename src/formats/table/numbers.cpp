#include "formats/table/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "formats/bytes.hpp"

namespace lodestream::formats {
namespace {

constexpr std::string_view kDigits = "0123456789";
/// Doubles hold every integer below this.
constexpr double kExactIntegers = 0x1p53;

/// Every 64-bit integer and every double is one of these exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class T>
bool parse(std::string_view cell, char decimal_mark, T& value) {
  using fast_float::chars_format;
  const fast_float::parse_options options(chars_format::general | chars_format::allow_leading_plus,
                                          decimal_mark);
  const char* end = std::to_address(cell.end());
  const auto [stop, error] =
      fast_float::from_chars_advanced(std::to_address(cell.begin()), end, value, options);
  // A float that is out of range has become zero or infinity, as it should.
  return stop == end && (error == std::errc() ||
                         (std::is_floating_point_v<T> && error == std::errc::result_out_of_range));
}

/// Whether a `To` holds `value`, which is then put in `into`.
template <class To, class From>
bool narrow(From value, To& into) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_integral_v<To>) {
    if (!(Exact(value) >= Exact(Limits::min()) && Exact(value) <= Exact(Limits::max()))) {
      return false;
    }
  }
  into = static_cast<To>(+value);
  return std::is_floating_point_v<From> && std::is_floating_point_v<To>
             ? true
             : Exact(into) == Exact(value);
}

/// For the cells that are not plain numbers of type `T`.
template <class T>
[[gnu::noinline]] bool parse_unusual(std::string_view cell, char decimal_mark, T& value) {
  if (const auto number = parse_number(cell, decimal_mark)) {
    if constexpr (std::is_floating_point_v<T>) {
      return !is_long_integer(cell) && narrow(*number, value);
    }
    return std::abs(*number) < kExactIntegers && narrow(*number, value);
  }
  value = std::numeric_limits<T>::quiet_NaN();
  return std::is_floating_point_v<T> && is_missing(cell);
}

template <class T>
[[gnu::flatten]] std::size_t parse_all(const std::string_view* texts, char decimal_mark,
                                       std::size_t rows, NumberSink sink) {
  for (std::size_t row = 0; row < rows; ++row) {
    T value{};
    // Where the mark is in doubt, only integers are plain.
    bool plain = parse(texts[row], decimal_mark, value);
    if constexpr (std::is_same_v<T, double>) plain = plain && std::abs(value) < kExactIntegers;
    if (!plain && !parse_unusual(texts[row], decimal_mark, value)) return row;
    store(sink.first + (row * sink.stride), value);
  }
  return rows;
}

template <class From, class To>
std::size_t convert_all(Cells cells, std::size_t rows, NumberSink sink) {
  constexpr bool kAlwaysFits =
      std::is_same_v<From, To> || (std::is_same_v<To, double> && sizeof(From) < sizeof(To));
  for (std::size_t row = 0; row < rows; ++row) {
    const auto value = load<From>(cells.numbers + (row * cells.stride));
    To converted{};
    if constexpr (kAlwaysFits) {
      converted = value;
    } else if (!narrow(value, converted)) {
      return row;
    }
    store(sink.first + (row * sink.stride), converted);
  }
  return rows;
}

}  // namespace

bool is_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 13> kSpellings{
      "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "\\N", "-"};
  return std::ranges::find(kSpellings, cell) != kSpellings.end();
}

bool may_be_grouped(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t mark = cell.find_first_not_of(kDigits);
  return mark >= 1 && mark <= 3 && cell.size() == mark + 4 && cell.front() != '0' &&
         cell.find_last_not_of(kDigits) == mark;
}

bool has_number_marks(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  return cell.find_first_of(".,") != std::string_view::npos &&
         cell.find_first_not_of("0123456789.,' ") == std::string_view::npos;
}

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
  double value = 0;
  if (parse(cell, decimal_mark, value)) return value;
  if (decimal_mark == 0 && !may_be_grouped(cell) &&
      (parse(cell, '.', value) || parse(cell, ',', value))) {
    return value;
  }
  // Word processors put a typographic minus in place of the hyphen.
  constexpr std::string_view kMinus = "\u2212";
  if (cell.starts_with(kMinus) && parse(cell.substr(kMinus.size()), decimal_mark, value)) {
    return -value;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> parse_count(std::string_view cell) {
  std::uint64_t value = 0;
  return parse(cell, '.', value) ? std::optional(value) : std::nullopt;
}

std::optional<ScalarType> integer_type(std::string_view cell) {
  if (std::int64_t value = 0; parse(cell, '.', value)) return ScalarType::i64;
  return parse_count(cell) ? std::optional(ScalarType::u64) : std::nullopt;
}

bool is_long_integer(std::string_view cell) {
  double value = 0;
  return cell.size() > 15 && cell.find_first_not_of(kDigits, 1) == std::string_view::npos &&
         cell.front() != '.' && parse(cell, '.', value) && std::abs(value) >= kExactIntegers;
}

std::size_t convert(const Cells& cells, ScalarType type, char decimal_mark, std::size_t rows,
                    const NumberSink& sink) {
  return visit(sink.type, [&]<class To>(To) {
    if (cells.texts != nullptr) return parse_all<To>(cells.texts, decimal_mark, rows, sink);
    return visit(type, [&]<class From>(From) { return convert_all<From, To>(cells, rows, sink); });
  });
}

std::string cell_text(const Cells& cells, ScalarType type, std::size_t row) {
  if (cells.texts != nullptr) return std::string(cells.texts[row]);
  return visit(type, [&]<class T>(T) {
    return fmt::to_string(+load<T>(cells.numbers + (row * cells.stride)));
  });
}

ScalarType common_type(ScalarType a, ScalarType b) {
  const auto holds = [](ScalarType wide, ScalarType type) {
    const auto traits = [](ScalarType of) {
      return visit(of, []<class T>(T) {
        return std::pair(std::numeric_limits<T>::digits, std::is_signed_v<T>);
      });
    };
    return (is_float(wide) || !is_float(type)) && traits(wide).first >= traits(type).first &&
           traits(wide).second >= traits(type).second;
  };
  using enum ScalarType;
  for (const ScalarType type : {u8, i8, u16, i16, u32, i32, u64, i64, f32}) {
    if (holds(type, a) && holds(type, b)) return type;
  }
  return f64;
}

}  // namespace lodestream::formats
