#include "bindings.hpp"

// NOLINTNEXTLINE(readability-identifier-naming,performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  module.attr("__version__") = LODESTREAM_VERSION;
}
