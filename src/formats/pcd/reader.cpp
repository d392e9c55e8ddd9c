// The Point Cloud Library's PCD format, version 0.7 and those before it.

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/pcd/lzf.hpp"
#include "formats/table/binary_table.hpp"
#include "formats/table/numbers.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"
#include "formats/text_table/rows.hpp"
#include "formats/text_table/text_table.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

struct PcdField {
  std::string name;
  ScalarType type;
  std::uint64_t count;

  [[nodiscard]] bool is_padding() const { return name == "_"; }
};

struct PcdHeader {
  std::vector<PcdField> fields;
  std::uint64_t points = 0;
  std::string encoding;
  std::uint64_t size = 0;
};

std::optional<ScalarType> type_of(std::string_view code) {
  // In the order of `ScalarType`.
  constexpr std::array<std::string_view, 10> kCodes{"u1", "i1", "u2", "i2", "u4",
                                                    "i4", "u8", "i8", "f4", "f8"};
  const auto* found = std::ranges::find(kCodes, lower_case(code));
  if (found == kCodes.end()) return std::nullopt;
  return static_cast<ScalarType>(found - kCodes.begin());
}

PcdHeader read_header(const File& file) {
  std::map<std::string, std::vector<std::string>> entries;
  HeaderLines lines(file);
  while (!entries.contains("DATA")) {
    const auto words = lines.next("DATA");
    if (is_comment(words[0])) continue;
    entries[words[0] == "COLUMNS" ? "FIELDS" : words[0]].assign(words.begin() + 1, words.end());
  }
  const auto refuse = [&](std::string_view key) {
    fail("{}: the {} line of its header is missing or wrong; correct it", file.path().string(),
         key);
  };
  const auto number = [&](const std::string& key, std::size_t index = 0) {
    const auto value =
        index < entries[key].size() ? parse_count(entries[key][index]) : std::nullopt;
    if (!value) refuse(key);
    return *value;
  };

  const std::vector<std::string> names = entries["FIELDS"];
  if (names.empty()) refuse("FIELDS");
  for (const auto& [key, usual] : {std::pair("SIZE", "4"), {"TYPE", "F"}, {"COUNT", "1"}}) {
    if (entries.try_emplace(key, names.size(), usual).first->second.size() != names.size())
      refuse(key);
  }
  PcdHeader header;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto type = type_of(entries["TYPE"][index] + entries["SIZE"][index]);
    if (!type) refuse("TYPE or SIZE");
    if (number("COUNT", index) > kMaxColumns) refuse("COUNT");
    header.fields.push_back({to_utf8(names[index]), *type, number("COUNT", index)});
  }
  if (entries.contains("WIDTH")) {
    const auto grid =
        __uint128_t{number("WIDTH")} * (entries.contains("HEIGHT") ? number("HEIGHT") : 1);
    header.points =
        entries.contains("POINTS") ? number("POINTS") : static_cast<std::uint64_t>(grid);
    if (header.points != grid) refuse("POINTS, WIDTH or HEIGHT");
  } else {
    header.points = number("POINTS");
  }
  if (!entries["DATA"].empty()) header.encoding = entries["DATA"][0];
  if (header.encoding != "ascii" && header.encoding != "binary" &&
      header.encoding != "binary_compressed") {
    refuse("DATA");
  }
  header.size = lines.offset();
  return header;
}

/// Makes red, green and blue of a column `rgb` or `rgba`: four bytes, with blue in the lowest.
class UnpackedColor final : public Table {
 public:
  UnpackedColor(std::unique_ptr<Table> table, std::size_t place)
      : Table(described(table->about(), place)), table_(std::move(table)), place_(place) {}

  void read(std::size_t part, const Consumer& consume) const override {
    table_->read(part, [&](const Batch& batch) { unpack(batch, consume); });
  }
  void sample(std::size_t wanted, const Consumer& consume) const override {
    table_->sample(wanted, [&](const Batch& batch) { unpack(batch, consume); });
  }

 private:
  static Description described(Description about, std::size_t place) {
    const bool alpha = lower_case(about.columns[place].name) == "rgba";
    about.columns[place] = {.name = "red", .type = ScalarType::u8};
    for (const char* name : {"green", "blue", "alpha"}) {
      about.columns.push_back({.name = name, .type = ScalarType::u8});
    }
    if (!alpha) about.columns.pop_back();
    return about;
  }

  void unpack(const Batch& batch, const Consumer& consume) const {
    Cells packed = batch.columns[place_];
    Bytes parsed;
    if (packed.texts != nullptr) {
      const ScalarType type = table_->about().columns[place_].type;
      parsed.resize(batch.rows * 4);
      const std::size_t done = convert(packed, type, '.', batch.rows, {parsed.data(), 4, type});
      if (done < batch.rows) {
        fail("{}: {}: \"{}\" is not a packed colour; correct it", about().path.string(),
             batch.locate(done), excerpt(packed.texts[done]));
      }
      packed = {parsed.data(), 4};
    }
    std::vector<Cells> columns(batch.columns.begin(), batch.columns.end());
    columns[place_] = {packed.numbers + 2, packed.stride};
    for (const int byte : {1, 0, 3}) columns.push_back({packed.numbers + byte, packed.stride});
    consume({batch.rows, std::span(columns).first(about().columns.size()), batch.locate});
  }

  std::unique_ptr<Table> table_;
  std::size_t place_;
};

/// Compressed data are all the values of one field, then all of the next, so no point is whole
/// until they are inflated: small files in memory when they are read, and large ones now, to disk.
void open_compressed(const File& file, std::uint64_t offset, std::uint64_t expected,
                     BinaryBody& body, Context& context) {
  constexpr std::uint64_t kMostInMemory = 8 << 20;
  std::array<std::uint32_t, 2> sizes{};
  if (file.size() - offset >= sizeof sizes) file.read(offset, writable_bytes_of(sizes));
  const LzfBlock block{offset + sizeof sizes, sizes[0], sizes[1]};
  if (block.offset + block.size > file.size()) {
    fail("{}: the file is truncated; get a whole copy", file.path().string());
  }
  if (block.inflated_size != expected || expected > block.size * kMostLzfRatio) {
    fail("{}: its compressed data cannot be the points in its header; get a whole copy",
         file.path().string());
  }
  body.one_part = expected <= std::min(kMostInMemory, context.options.memory / 64);
  if (body.one_part) {
    body.open = [path = file.path(), block]() -> ByteReader {
      Bytes data;
      data.reserve(block.inflated_size);
      inflate(File::open(path), block,
              [&](std::span<const std::byte> piece) { append(data, piece); });
      return [data = std::move(data)](std::uint64_t at, std::span<std::byte> into) {
        std::memcpy(into.data(), &data[at], into.size());
      };
    };
    return;
  }
  const auto scratch = context.scratch_file();
  const std::uint64_t start = scratch->size();
  inflate(file, block, [&, end = start](std::span<const std::byte> piece) mutable {
    context.monitor.throw_if_cancelled();
    scratch->write(std::exchange(end, end + piece.size()), piece);
    context.monitor.progress("Inflating", end - start, expected);
  });
  body.open = [scratch, start]() -> ByteReader {
    return [=](std::uint64_t at, std::span<std::byte> into) { scratch->read(start + at, into); };
  };
}

std::unique_ptr<Table> open_body(const File& file, const PcdHeader& header, Context& context) {
  Table::Description about{.path = file.path(), .rows = header.points};
  const bool compressed = header.encoding == "binary_compressed";
  BinaryBody body;
  if (!compressed) body.planes.push_back({header.size});
  std::uint64_t row_size = 0;
  for (const PcdField& field : header.fields) {
    // Only plain binary files hold their padding.
    if (field.count == 0 || (field.is_padding() && header.encoding != "binary")) continue;
    if (compressed) body.planes.push_back({row_size * header.points});
    Plane& plane = body.planes.back();
    const auto size = static_cast<std::uint32_t>(size_of(field.type));
    const std::size_t before = about.columns.size();
    if (!field.is_padding())
      add_columns(about.columns, {.name = field.name, .type = field.type}, field.count);
    for (std::size_t item = 0; item < about.columns.size() - before; ++item) {
      plane.columns.push_back({plane.row_size + (item * size), size});
    }
    plane.row_size += field.count * size;
    row_size += field.count * size;
  }
  if (about.columns.empty()) fail("{}: has no fields; is this the file?", file.path().string());
  if (header.encoding == "ascii")
    return make_counted_table(std::move(about), file, header.size, true);
  if (!compressed) {
    constexpr std::uint64_t kPage = 64 << 10;  // some versions of PCL pad the file by up to a page
    require_room(file.path(), about.rows, row_size, file.size() - header.size, kPage);
  } else if (about.rows > 0) {
    const std::uint64_t rows = std::min(about.rows, std::uint64_t{1} << 32);
    open_compressed(file, header.size, rows * row_size, body, context);
    if (body.one_part) about.part_memory += rows * row_size;
  }
  return make_binary_table(std::move(about), std::move(body));
}

}  // namespace

std::unique_ptr<Table> open_pcd(const fs::path& path, Context& context) {
  const File file = File::open(path);
  auto table = open_body(file, read_header(file), context);
  const std::vector<Column>& columns = table->about().columns;
  const auto packed = std::ranges::find_if(columns, [](const Column& column) {
    const std::string name = lower_case(column.name);
    return (name == "rgb" || name == "rgba") && size_of(column.type) == 4;
  });
  if (packed == columns.end()) return table;
  return std::make_unique<UnpackedColor>(std::move(table), packed - columns.begin());
}

}  // namespace lodestream::formats
