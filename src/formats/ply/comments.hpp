// What exported PLY files say in comments, because the format has no place for it.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "formats/ply/header.hpp"

namespace lodestream::formats::ply {

/// Before the name of the axis that is up, where that is not the usual one for the kind of file.
inline constexpr std::string_view kUpComment = "lodestream up ";
/// Before the name of a property that is a dimension.
inline constexpr std::string_view kDimensionComment = "lodestream dimension ";

/// Names in a header are words.
[[nodiscard]] inline std::string as_word(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return c <= ' ' || c == '"'; }, '_');
  return name;
}

/// The rest of each comment that starts with `mark`.
[[nodiscard]] inline std::vector<std::string> comments_after(const Header& header,
                                                             std::string_view mark) {
  std::vector<std::string> rests;
  for (const std::string& comment : header.comments) {
    if (comment.starts_with(mark)) rests.push_back(comment.substr(mark.size()));
  }
  return rests;
}

[[nodiscard]] inline Axis up_in(const Header& header, Axis usual = Axis::z) {
  for (const std::string& axis : comments_after(header, kUpComment)) {
    const auto* name = std::ranges::find(kAxisNames, axis);
    if (name != kAxisNames.end()) return static_cast<Axis>(name - kAxisNames.begin());
  }
  return usual;
}

/// The line of a header that says so; none if z is up.
[[nodiscard]] inline std::string up_comment(Axis up) {
  if (up == Axis::z) return {};
  return fmt::format("comment {}{}\n", kUpComment, kAxisNames[static_cast<int>(up)]);
}

}  // namespace lodestream::formats::ply
