#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "formats/input.hpp"
#include "formats/table/context.hpp"
#include "formats/table/table.hpp"

namespace lodestream::formats {

/// One layer with the rows of all `tables`, which must each have some. `numbers` has each one's
/// place among all the files. Where memory is short, parts wait for their turn to be read, so a
/// consumer must not wait for another part.
[[nodiscard]] std::unique_ptr<Input> join_tables(std::vector<std::unique_ptr<Table>> tables,
                                                 std::vector<std::uint32_t> numbers,
                                                 const Context& context);

}  // namespace lodestream::formats
