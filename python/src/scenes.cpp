#include <algorithm>
#include <memory>

#include "bindings.hpp"
#include "lodestream/elements.hpp"
#include "lodestream/stills.hpp"
#include "lodestream/view.hpp"
#include "lodestream/viewer.hpp"
#include "zarr/storage.hpp"

namespace lodestream::python {
namespace {

using options::Request;
using Path = std::filesystem::path;

nb::tuple tuple_of(const Vector& v) {
  return nb::make_tuple(v[0], v[1], v[2]);
}

// Gives Python the frame, as rows of pixels.
template <class Bytes>
Job::Result frame_of(Bytes pixels, const ViewOptions& view) {
  return [held = std::make_shared<Bytes>(std::move(pixels)), width = view.width,
          height = view.height] {
    return to_array(std::move(*held)).attr("reshape")(height, width, -1);
  };
}

// Each of `layers` that is not empty is a scene file's text, in place of the path.
SceneFile gather(const std::vector<Path>& paths, const std::vector<std::string>& layers,
                 const Request& request) {
  if (std::ranges::all_of(layers, &std::string::empty)) return gather_scene(paths, request.build);
  SceneFile all;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    SceneFile own = layers[i].empty() ? gather_scene({&paths[i], 1}, request.build)
                                      : parse_scene_file(layers[i], paths[i]);
    if (i == 0) all.view = std::exchange(own.view, {});
    std::ranges::move(own.sources, std::back_inserter(all.sources));
    std::ranges::move(own.view.layers, std::back_inserter(all.view.layers));
  }
  return all;
}

nb::object open(const std::vector<Path>& paths, const std::vector<std::string>& layers,
                const Request& request) {
  return Job::start([=](Job& job) {
    SceneFile file = gather(paths, layers, request);
    const OpenScene opened{file, Scene::open_sources(file.sources, for_cache(request), job)};
    return [opened] { return nb::cast(opened, nb::rv_policy::copy); };
  });
}

nb::list layers_of(const OpenScene& opened) {
  nb::list rows;
  for (const LayerInfo& layer : opened.scene.layers()) {
    rows.append(nb::make_tuple(
        to_python(layer.name), layer.kind, layer.count, layer.dropped, layer.levels,
        nb::make_tuple(tuple_of(layer.bounds.min), tuple_of(layer.bounds.max)), layer.attributes,
        to_python(layer.crs), kAxisNames[static_cast<int>(layer.up)], layer.harmonic_degree));
  }
  return rows;
}

nb::list dimensions_of(const OpenScene& opened) {
  nb::list rows;
  for (const DimensionInfo& each : opened.scene.dimensions()) {
    rows.append(nb::make_tuple(each.name, kDimensionKindNames[static_cast<int>(each.kind)],
                               each.displayed, nb::make_tuple(each.range[0], each.range[1]),
                               each.unit, each.steps, each.labels));
  }
  return rows;
}

nb::object frames(const OpenScene& opened, const Request& request) {
  return Job::start([=](Job& job) {
    const ViewOptions view = opened.view(request);
    const auto hand_over = [&](std::span<const std::uint8_t> pixels) {
      const auto bytes = std::as_bytes(pixels);
      job.yield(frame_of(std::vector(bytes.begin(), bytes.end()), view));
    };
    render_frames(opened.scene, view, request.movie, hand_over, job);
    return nullptr;
  });
}

nb::object capture(const OpenScene& opened, const Path& target, const Request& request) {
  return Job::start([=](Job& job) {
    Capture film(target, request.overwrite, opened.view(request), request.movie, job);
    return [json = film.run(opened.scene).to_json()] { return to_python(json); };
  });
}

nb::object fit(const OpenScene& opened, const Request& request) {
  return Job::start([=](Job& job) {
    return [pose = View(opened.scene, opened.view(request), job).fit()] {
      return nb::make_tuple(tuple_of(pose.position), tuple_of(pose.target), tuple_of(*pose.up),
                            pose.fov, pose.orthographic);
    };
  });
}

nb::object read(const OpenScene& opened, std::size_t layer,
                const std::optional<std::vector<std::string>>& attributes, const Request& request) {
  const ViewOptions& view = request.view;
  const ElementQuery query{layer, view.clip, view.slices, view.where, attributes, view.threads};
  return Job::start([=](Job& job) {
    return [all = read_elements(opened.scene, query, job)]() mutable {
      nb::list rows;
      for (ElementValues& each : all) {
        rows.append(nb::make_tuple(each.name, to_array(std::move(each.data)),
                                   static_cast<int>(each.type),
                                   nb::make_tuple(each.shape[0], each.shape[1], each.shape[2]),
                                   each.labels, each.is_text));
      }
      return rows;
    };
  });
}

nb::object export_to(const OpenScene& opened, const Path& output, const Request& request) {
  return Job::start([=](Job& job) {
    Scene::check_export(output, request.overwrite);
    if (Scene::exports_looks(output)) {
      ViewOptions view = opened.view(request);
      view.budget = request.memory;  // it is what textures may take
      opened.scene.export_to(output, view, request.overwrite, job);
    } else {
      opened.scene.export_to(output, request.overwrite, request.view.threads, job);
    }
    return nullptr;
  });
}

nb::object validate(const OpenScene& opened, const Request& request) {
  return Job::start([=](Job& job) {
    opened.scene.validate(request.view.threads, job);
    return nullptr;
  });
}

struct Photographer {
  std::shared_ptr<Stills> stills;
  OpenScene opened;
};

nb::object draw(const Photographer& self, const Request& request) {
  return Job::start([=](Job& job) {
    const ViewOptions view = self.opened.view(request);
    const std::vector<Keyframe>& path = request.movie.path;
    Pages pixels(std::size_t{1} * view.width * view.height * (view.background ? 3 : 4));
    self.stills->draw(path.empty() ? std::nullopt : std::optional(path.front().pose), view.slices,
                      {pixels.as<std::uint8_t>(), pixels.size()}, job);
    return frame_of(std::move(pixels), view);
  });
}

void bind_viewer(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Viewer>(module, "Viewer")
      .def(
          "__init__",
          [](Viewer* viewer, const OpenScene& opened, const Request& request, bool embeddable,
             Job& watcher) {
            new (viewer) Viewer({opened.file.sources, opened.view(request)},
                                {request.port, for_cache(request), embeddable}, watcher);
          },
          nb::keep_alive<1, 5>())
      .def("url", &Viewer::url)
      .def("wait_until_open", &Viewer::wait_until_open, unlocked)
      .def("open_browser", &Viewer::open_browser)
      .def("close", [](nb::handle viewer) { nb::inst_destruct(viewer); });
}

}  // namespace

void bind_scenes(nb::module_& module) {
  module.def("open", open);
  module.def("is_url", [](const Path& path) { return zarr::is_url(path); });
  module.def("exports_looks", Scene::exports_looks);
  nb::class_<OpenScene>(module, "Scene")
      .def("layers", layers_of)
      .def("dimensions", dimensions_of)
      .def("frames", frames)
      .def("capture", capture)
      .def("fit", fit)
      .def("read", read, nb::arg("layer"), nb::arg("attributes").none(), nb::arg("request"))
      .def("export", export_to)
      .def("validate", validate);
  nb::class_<Photographer>(module, "Stills")
      .def("__init__",
           [](Photographer* self, const OpenScene& opened, const Request& request) {
             new (self)
                 Photographer{std::make_shared<Stills>(opened.scene, opened.view(request)), opened};
           })
      .def("draw", draw);
  bind_viewer(module);
}

}  // namespace lodestream::python
