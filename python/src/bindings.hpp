#pragma once

// The parts of the module `lodestream._core`, which the package wraps and `_core.pyi` describes.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "job.hpp"
#include "lodestream/scene_file.hpp"
#include "options/request.hpp"

namespace lodestream::python {

/// `_core.Scene`: a scene, and what its scene files say of it.
struct OpenScene {
  /// With what `request` says on top.
  [[nodiscard]] ViewOptions view(const options::Request& request) const {
    return view_over(file.view, request);
  }

  SceneFile file;
  Scene scene;
};

void bind_jobs(nb::module_& module);
void bind_options(nb::module_& module);
void bind_building(nb::module_& module);
void bind_scenes(nb::module_& module);
void bind_cluster(nb::module_& module);
void bind_lod(nb::module_& module);

}  // namespace lodestream::python
