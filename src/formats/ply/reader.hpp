#pragma once

#include "formats/ply/header.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats::ply {

/// The rows of `element`, which is one of `header` and has no lists. If it is the `last` with any
/// rows, more data after them are refused.
[[nodiscard]] std::unique_ptr<Table> open_element(const File& file, const Header& header,
                                                  const Element& element, bool last);

}  // namespace lodestream::formats::ply
