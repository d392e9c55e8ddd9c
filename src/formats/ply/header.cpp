#include "formats/ply/header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats::ply {
namespace {

struct TypeNames {
  ScalarType type;
  std::string_view classic;
  std::string_view sized;
};

constexpr std::array kTypes{
    TypeNames{ScalarType::i8, "char", "int8"},      TypeNames{ScalarType::u8, "uchar", "uint8"},
    TypeNames{ScalarType::i16, "short", "int16"},   TypeNames{ScalarType::u16, "ushort", "uint16"},
    TypeNames{ScalarType::i32, "int", "int32"},     TypeNames{ScalarType::u32, "uint", "uint32"},
    TypeNames{ScalarType::f32, "float", "float32"}, TypeNames{ScalarType::f64, "double", "float64"},
    TypeNames{ScalarType::i64, "", "int64"},        TypeNames{ScalarType::u64, "", "uint64"}};

std::optional<ScalarType> type_named(std::string_view name) {
  for (const TypeNames& names : kTypes) {
    if (name == names.classic || name == names.sized) return names.type;
  }
  return std::nullopt;
}

std::optional<Property> property_of(std::span<const std::string> words) {
  const bool list = words.size() >= 5 && words[1] == "list";
  const auto count_type = list ? type_named(words[2]) : std::nullopt;
  const auto type = words.size() >= 3 ? type_named(words[list ? 3 : 1]) : std::nullopt;
  if (!type || (list && (!count_type || is_float(*count_type)))) return std::nullopt;
  // Some programs leave spaces in names.
  const auto name = fmt::format("{}", fmt::join(words.subspan(list ? 4 : 2), " "));
  return Property{to_utf8(name), *type, count_type};
}

[[noreturn]] void refuse_short(const File& file, const Element& element) {
  fail("{}: the file is truncated in its \"{}\" element; get a whole copy", file.path().string(),
       excerpt(element.name));
}

}  // namespace

bool Element::has_lists() const {
  return std::ranges::any_of(properties,
                             [](const Property& p) { return p.count_type.has_value(); });
}

Header read_header(const File& file) {
  HeaderLines lines(file);
  if (lower_case(read_text(file, lines.offset(), 3)) != "ply") {
    fail("{}: is not a PLY file: it does not start with \"ply\"", file.path().string());
  }
  constexpr std::array<std::string_view, 3> kEncodings{"ascii", "binary_little_endian",
                                                       "binary_big_endian"};
  constexpr std::string_view kEnd = "end_header";
  Header header;
  bool has_format = false;
  std::ignore = lines.next(kEnd);
  for (auto words = lines.next(kEnd); words[0] != kEnd || !has_format; words = lines.next(kEnd)) {
    const auto* encoding =
        words.size() == 3 ? std::ranges::find(kEncodings, words[1]) : kEncodings.end();
    if (words[0] == "format" && encoding != kEncodings.end()) {
      header.encoding = static_cast<Header::Encoding>(encoding - kEncodings.begin());
      has_format = true;
    } else if (words[0] == "element" && words.size() == 3 && parse_count(words[2])) {
      header.elements.push_back({words[1], *parse_count(words[2])});
    } else if (words[0] == "property" && !header.elements.empty() && property_of(words)) {
      header.elements.back().properties.push_back(*property_of(words));
    } else if (words[0] == "comment") {
      header.comments.push_back(
          to_utf8(fmt::format("{}", fmt::join(std::span(words).subspan(1), " "))));
    } else if (words[0] != "obj_info") {
      fail("{}: line {} of its header, \"{}\", is not valid PLY; correct it", file.path().string(),
           line_number(file, lines.start()), excerpt(fmt::format("{}", fmt::join(words, " "))));
    }
  }
  header.size = lines.offset();
  return header;
}

std::uint64_t skip_element(const File& file, const Header& header, const Element& element,
                           std::uint64_t offset) {
  if (element.properties.empty()) return offset;
  if (header.encoding == Header::Encoding::ascii) {
    const Lines lines = skip_lines(file, offset, element.count);
    if (lines.count < element.count) refuse_short(file, element);
    return lines.end;
  }
  const std::uint64_t size = file.size();
  const auto pass = [&](std::uint64_t count, ScalarType type) {
    if (count > (size - offset) / size_of(type)) refuse_short(file, element);
    offset += count * size_of(type);
  };
  if (!element.has_lists()) {
    for (const Property& property : element.properties) pass(element.count, property.type);
    return offset;
  }
  std::string window;
  std::uint64_t window_start = 0;
  for (std::uint64_t row = 0; row < element.count; ++row) {
    for (const Property& property : element.properties) {
      std::uint64_t count = 1;
      if (property.count_type) {
        const std::uint64_t at = offset;
        pass(1, *property.count_type);
        if (offset > window_start + window.size()) {
          window_start = at;
          window = read_text(file, at, 64 << 10);
        }
        const auto bytes = writable_bytes_of(count = 0).first(offset - at);
        std::memcpy(bytes.data(), &window[at - window_start], bytes.size());
        if (header.encoding == Header::Encoding::big_endian) std::ranges::reverse(bytes);
      }
      pass(count, property.type);
    }
  }
  return offset;
}

std::string_view type_name(ScalarType type) {
  return std::ranges::find(kTypes, type, &TypeNames::type)->classic;
}

}  // namespace lodestream::formats::ply
