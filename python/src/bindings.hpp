#pragma once

// The parts of the module `lodestream._core`, which the package wraps and `_core.pyi` describes.

#include <nanobind/nanobind.h>

#include <functional>

#include "lodestream/monitor.hpp"

namespace lodestream::python {

namespace nb = nanobind;

}  // namespace lodestream::python
