#include "formats/text.hpp"

#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace lodestream::formats {

namespace {

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char c) { return c > 0 && c < 0x80; });
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
  if (is_ascii(bytes)) return std::string(bytes);
  using nlohmann::json;
  const json text = bytes.substr(0, bytes.find('\0'));
  return json::parse(text.dump(-1, ' ', false, json::error_handler_t::replace));
}

bool is_utf8(std::string_view bytes) {
  return is_ascii(bytes) || to_utf8(bytes) == bytes;
}

void refuse_utf16(std::string_view start, const std::filesystem::path& path) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    fail("{}: is UTF-16; save it as UTF-8", path.string());
  }
}

std::string excerpt(std::string_view bytes) {
  constexpr std::size_t kLongest = 40;
  std::string text(bytes.substr(0, kLongest));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return to_utf8(text) + (bytes.size() > kLongest ? "..." : "");
}

bool is_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of('\'');
  return start != std::string_view::npos && text.find_first_of("=+-@\t\r", start) == start;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string UniqueNames::claim(std::string_view wanted) {
  std::string name(wanted);
  for (int number = 2; !taken_.insert(lower_case(name)).second; ++number) {
    name = std::string(wanted) + '_' + std::to_string(number);
  }
  return name;
}

}  // namespace lodestream::formats
