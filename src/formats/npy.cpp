// NumPy's .npy format, versions 1.0 to 3.0.

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/table/binary_table.hpp"
#include "formats/table/numbers.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// The header is a Python literal, which differs from JSON only in spelling.
std::string python_to_json(std::string_view python, bool latin1) {
  std::string text;
  char quote = 0;
  for (std::size_t at = 0; at < python.size(); ++at) {
    const char c = python[at];
    if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
      text += '"';
    } else if (quote == 0) {
      if ((c == ')' || c == ']' || c == '}') && text.ends_with(',')) text.pop_back();
      // Python 2 put an L after long integers.
      if (c != ' ' && c != 'L') text += c == '(' ? "[" : c == ')' ? "]" : lower_case({&c, 1});
    } else if (c == quote) {
      quote = 0;
      text += '"';
    } else if (c == '\\' && at + 1 < python.size()) {
      const char escaped = python[++at];
      text += escaped == '\'' ? "'" : escaped == 'x' ? "\\u00" : std::string{c, escaped};
    } else if (c == '"' || (latin1 && static_cast<unsigned char>(c) >= 0x80)) {
      text += fmt::format("\\u{:04x}", static_cast<unsigned char>(c));
    } else {
      text += c;
    }
  }
  return text;
}

/// A length that is no count is absurd, like one that is too large.
std::vector<std::uint64_t> lengths_of(const json& shape) {
  std::vector<std::uint64_t> lengths;
  for (const json& length : shape.get_ref<const json::array_t&>()) {
    lengths.push_back(length.is_number_unsigned() ? length.get<std::uint64_t>() : UINT64_MAX);
  }
  return lengths;
}

/// The product of a shape, held below 2^63 so that an absurd one is refused like any too large.
std::uint64_t size_of_shape(const json& shape) {
  __uint128_t size = 1;
  for (const std::uint64_t length : lengths_of(shape)) {
    size = std::min<__uint128_t>(size * length, std::uint64_t{1} << 62);
  }
  return static_cast<std::uint64_t>(size);
}

/// The columns of one row, gathered from a `descr`.
class RowType {
 public:
  explicit RowType(const fs::path& path) : path_(path) {}

  /// Adds `repeats` values of a type such as `<f4`.
  void add_values(const std::string& name, const std::string& code, std::uint64_t repeats) {
    const std::size_t bracket = std::min(code.find('['), code.size());
    const auto count = code.size() > 2 ? parse_count(code.substr(2, bracket - 2)) : std::nullopt;
    if (!count || *count > kLongestRow) refuse(code);
    Column column{name};
    Storage storage{.size = static_cast<std::uint32_t>(*count), .big_endian = code[0] == '>'};
    if (code[1] == 'V' && name.empty()) {
      plane.row_size += storage.size;  // padding
      return;
    }
    if (code[1] == 'S' || code[1] == 'U') {
      column.kind = Column::Kind::text;
      storage.coding = code[1] == 'S' ? Storage::Coding::bytes : Storage::Coding::utf32;
      if (code[1] == 'U') storage.size *= 4;
    } else {
      column.type = number_type(code, code.substr(1, bracket - 1));
      if (code[1] == 'f' && *count == 2) storage.coding = Storage::Coding::half;
      if (bracket < code.size()) column.unit = code.substr(bracket + 1, code.size() - bracket - 2);
    }
    add_columns(columns, column, repeats);
    while (plane.columns.size() < columns.size()) {
      storage.offset = std::exchange(plane.row_size, plane.row_size + storage.size);
      plane.columns.push_back(storage);
    }
  }

  /// Adds fields given as `[name, type]` or `[name, type, shape]`. A type may be such fields.
  void add_fields(const json& fields, const std::string& outer) {
    for (const json& field : fields) {
      const json& label = field.at(0);  // with a title, it is `[title, name]`
      const std::string own = label.is_array() ? label.at(1) : label;
      const std::string name =
          outer.empty() || own.empty() ? own : fmt::format("{}.{}", outer, own);
      const std::uint64_t repeats = field.size() > 2 ? size_of_shape(field[2]) : 1;
      const std::size_t first = columns.size();
      if (field.at(1).is_string()) {
        add_values(name, field[1], repeats);
      } else if (repeats == 1 && outer.empty() && !name.empty()) {
        add_fields(field[1], name);
        for (Column& column : std::span(columns).subspan(first)) column.list = name;
      } else {
        refuse("nested records");
      }
    }
  }

  std::vector<Column> columns;
  Plane plane;

 private:
  [[nodiscard]] ScalarType number_type(const std::string& code, std::string_view kind) const {
    using enum ScalarType;
    static constexpr std::array<std::pair<std::string_view, ScalarType>, 14> kTypes{{{"b1", u8},
                                                                                     {"u1", u8},
                                                                                     {"i1", i8},
                                                                                     {"u2", u16},
                                                                                     {"i2", i16},
                                                                                     {"u4", u32},
                                                                                     {"i4", i32},
                                                                                     {"u8", u64},
                                                                                     {"i8", i64},
                                                                                     {"f2", f32},
                                                                                     {"f4", f32},
                                                                                     {"f8", f64},
                                                                                     {"M8", i64},
                                                                                     {"m8", i64}}};
    for (const auto& [name, type] : kTypes) {
      if (name == kind) return type;
    }
    refuse(code);
  }

  [[noreturn]] void refuse(const std::string& code) const {
    fail("{}: holds {}; save an array of real numbers or fixed-length strings", path_.string(),
         code.ends_with('O') ? "Python objects" : "values of type " + excerpt(code));
  }

  const fs::path& path_;
};

std::unique_ptr<Table> open_array(const File& file, const json& header, std::uint64_t start) {
  const fs::path& path = file.path();
  const json& descr = header.at("descr");
  const auto shape = lengths_of(header.at("shape"));
  bool by_column = header.at("fortran_order");
  RowType row(path);
  std::uint64_t rows = size_of_shape(header["shape"]);
  if (descr.is_array()) {
    row.add_fields(descr, "");
    by_column = false;
  } else if (shape.size() == 2) {
    // Coordinates stacked as (3, N): no table of points has three rows and so many columns.
    const bool transposed = (shape[0] == 2 || shape[0] == 3) && shape[1] > 16;
    by_column = by_column != transposed;
    rows = shape[transposed ? 1 : 0];
    row.add_values("", descr, shape[transposed ? 0 : 1]);
  } else if (rows > 0) {
    row.add_values("", descr, 1);
    fail("{}: the array has {} axes; save one of shape (points, columns)", path.string(),
         shape.size());
  }

  BinaryBody body;
  if (by_column) {
    for (Storage storage : row.plane.columns) {
      const std::uint64_t offset = std::exchange(storage.offset, 0);
      body.planes.push_back({start + (offset * rows), storage.size, {storage}});
    }
  } else {
    row.plane.start = start;
    body.planes.push_back(row.plane);
  }
  auto table = make_binary_table({path, std::move(row.columns), rows}, std::move(body));
  if (rows > 0) require_room(path, rows, row.plane.row_size, file.size() - start, 0);
  return table;
}

}  // namespace

std::unique_ptr<Table> open_npy(const fs::path& path, Context& /*context*/) {
  const File file = File::open(path);
  const std::string lead = read_text(file, 0, 12);
  if (lead.size() < 12 || !lead.starts_with("\x93NUMPY") || lead[6] < 1 || lead[6] > 3) {
    fail("{}: is not a NumPy array; save it with numpy.save", path.string());
  }
  const auto* length_bytes = reinterpret_cast<const std::byte*>(&lead[8]);
  const bool short_header = lead[6] == 1;
  const std::uint64_t length =
      short_header ? load<std::uint16_t>(length_bytes) : load<std::uint32_t>(length_bytes);
  const std::uint64_t start = (short_header ? 10 : 12) + length;
  if (length > kLongestRow || start > file.size()) {
    fail("{}: the file is truncated, or its header is damaged; get a whole copy", path.string());
  }
  try {
    const std::string python = read_text(file, start - length, length);
    return open_array(file, json::parse(python_to_json(python, lead[6] < 3)), start);
  } catch (const json::exception&) {
    fail("{}: its header is damaged; save the array again", path.string());
  }
}

}  // namespace lodestream::formats
