#pragma once

#include <memory>

#include "formats/table/table.hpp"

namespace lodestream::formats {

/// `table`, with seconds since 1970 in each column of ISO 8601 dates that is named like a time or
/// is among `dimensions`. A date without a zone is taken as UTC.
[[nodiscard]] std::unique_ptr<Table> with_dates_as_seconds(std::unique_ptr<Table> table,
                                                           std::span<const std::string> dimensions);

}  // namespace lodestream::formats
