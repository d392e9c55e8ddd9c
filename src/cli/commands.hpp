#pragma once

#include "cli/arguments.hpp"
#include "cli/terminal.hpp"

namespace lodestream::cli {

void run(Arguments args, Terminal& terminal);

}  // namespace lodestream::cli
