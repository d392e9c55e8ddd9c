#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "scene/schema.hpp"

namespace lodestream::formats::ply {

struct Property {
  std::string name;
  ScalarType type;                         ///< of the items, if it is a list
  std::optional<ScalarType> count_type{};  ///< of a list
};

struct Element {
  std::string name;
  std::uint64_t count = 0;
  std::vector<Property> properties{};

  [[nodiscard]] bool has_lists() const;
};

struct Header {
  enum class Encoding : std::uint8_t { ascii, little_endian, big_endian };

  Encoding encoding = Encoding::ascii;
  std::vector<Element> elements;
  std::vector<std::string> comments;  ///< with one space between words
  std::uint64_t size = 0;
};

[[nodiscard]] Header read_header(const File& file);

/// Where the element after `element`, which starts at `offset`, starts.
[[nodiscard]] std::uint64_t skip_element(const File& file, const Header& header,
                                         const Element& element, std::uint64_t offset);

/// What PLY calls `type`; empty for 64-bit integers, which it lacks.
[[nodiscard]] std::string_view type_name(ScalarType type);

}  // namespace lodestream::formats::ply
