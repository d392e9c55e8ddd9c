#include "cli/commands.hpp"

#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/fail.hpp"
#include "base/staging.hpp"
#include "engine/options/options.hpp"
#include "lodestream/scene_file.hpp"
#include "lodestream/viewer.hpp"
#include "zarr/storage.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::cli {
namespace {

namespace fs = std::filesystem;

// A sentence has a space before the unit, which an option's value has not.
std::string in_prose(std::uint64_t bytes) {
  std::string text = format_bytes(bytes);
  return text.insert(text.find_first_not_of("0123456789."), " ");
}

std::string with_commas(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

// What the count of a layer counts.
const char* elements_of(const LayerInfo& layer) {
  constexpr std::array kElements = {"points", "splats", "segments", "triangles"};
  return kElements[std::ranges::find(kElementKindNames, layer.kind) - kElementKindNames.begin()];
}

void run_build(const Arguments& args, Terminal& terminal) {
  if (const auto url = std::ranges::find_if(args.sources, zarr::is_url);
      url != args.sources.end()) {
    fail("{}: only a store can be read from a URL; download the input first",
         zarr::shown_name(*url));
  }
  const double start = seconds_now();
  build(args.sources, args.output, for_store(args), terminal);
  const LayerInfo layer = Scene::open_store(args.output).layers().front();
  if (layer.dropped > 0) {
    terminal.warn(fmt::format("{} {} without finite coordinates were dropped",
                              with_commas(layer.dropped),
                              layer.kind == "points" ? "rows" : elements_of(layer)));
  }
  terminal.say(fmt::format("{}: {} {} in {} level{}, built in {:.1f} s", args.output,
                           with_commas(layer.count), elements_of(layer), layer.levels,
                           layer.levels == 1 ? "" : "s", seconds_now() - start));
}

Report film(Capture& capture, const Scene& scene, const std::string& output, Terminal& terminal) {
  const double start = seconds_now();
  Report report = capture.run(scene);
  terminal.say(fmt::format("{}: {} frame{} in {:.1f} s, with at most {} of its {} budget",
                           output == "-" ? "standard output" : output, report.frames.size(),
                           report.frames.size() == 1 ? "" : "s", seconds_now() - start,
                           in_prose(report.peak_bytes), in_prose(report.budget_bytes)));
  return report;
}

void run_render(Arguments args, Terminal& terminal) {
  if (args.path_file) args.movie.path = read_path(*args.path_file);
  engine::check(args.view);  // wrong usage comes before any fault of the input
  const SceneFile wanted = gather_scene(args.sources, args.build);
  Capture capture(args.output, args.overwrite, view_over(wanted.view, args), args.movie, terminal);
  std::optional<Staging> report_staging;
  if (args.report_file) {
    std::vector<fs::path> in_use = args.sources;
    in_use.insert(in_use.end(), {args.output, "-", args.path_file.value_or(args.output)});
    for (const Source& source : wanted.sources) {
      in_use.insert(in_use.end(), source.inputs.begin(), source.inputs.end());
    }
    require_free_for_file(*args.report_file, args.overwrite);
    std::erase_if(in_use, zarr::is_url);
    for (const fs::path& other : in_use) {
      if (fs::weakly_canonical(fs::absolute(other)) ==
          fs::weakly_canonical(fs::absolute(*args.report_file))) {
        fail<UsageError>("{}: --report needs a file of its own", other.string());
      }
    }
    report_staging.emplace(*args.report_file);
  }

  const Scene scene = Scene::open_sources(wanted.sources, for_cache(args), terminal);
  const Report report = film(capture, scene, args.output, terminal);
  const bool moves =
      args.movie.orbit || args.path_file || !args.movie.play.empty() || args.movie.frames;
  if (!moves && (args.output.ends_with(".mp4") || args.output.ends_with(".webm"))) {
    terminal.warn("the film has one frame; pass --orbit, --path or --play");
  }
  if (report_staging) {
    const fs::path staged = report_staging->folder() / "report";
    File file = File::create(staged, *args.report_file);
    file.write_text(report.to_json());
    file.close();
    report_staging->publish(staged, *args.report_file, args.overwrite);
  }
}

// Once a large block has been freed, each thread's heap stays as large as it has ever had to be. A
// viewer levels off then too, but higher, and only a program may change that for its process.
void keep_heap_small() {
  // NOLINTBEGIN(concurrency-mt-unsafe): it takes the heap's lock
  ::mallopt(M_MMAP_THRESHOLD, 2 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

void run_view(const Arguments& args, Terminal& terminal) {
  constexpr double kMoment = 0.2;
  keep_heap_small();
  engine::check(args.view);
  SceneFile wanted = gather_scene(args.sources, args.build);
  wanted.view = view_over(wanted.view, args);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  const bool has_screen = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") || is_set("BROWSER");
  const Viewer viewer(std::move(wanted), {args.port, for_cache(args)}, terminal);
  // No browser is started for what fails at once.
  bool opening = !viewer.wait_until_open(kMoment);
  terminal.print(viewer.url() + "\n");
  if (args.no_open || !has_screen || !viewer.open_browser()) {
    const std::size_t colon = viewer.url().rfind(':');
    terminal.say(fmt::format(
        "Open that address. From another machine, first run: ssh -L {0}:127.0.0.1:{0} HOST",
        std::stoi(viewer.url().substr(colon + 1))));
  }
  terminal.say("Ctrl-C stops the viewer");
  while (!terminal.cancelled()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    try {
      opening = opening && !viewer.wait_until_open(0);
    } catch (const std::exception& error) {
      if (!viewer.visited()) throw;
      opening = false;  // the page shows it, and can try again
      if (!terminal.cancelled()) terminal.say(fmt::format("lodestream: {}", error.what()));
    }
  }
}

std::string describe_as_json(const Scene& scene) {
  using Json = nlohmann::ordered_json;
  Json json = {{"layers", Json::array()}, {"dimensions", Json::array()}};
  for (const LayerInfo& layer : scene.layers()) {
    json["layers"].push_back({{"name", layer.name},
                              {"kind", layer.kind},
                              {"count", layer.count},
                              {"dropped", layer.dropped},
                              {"levels", layer.levels},
                              {"bounds", {{"min", layer.bounds.min}, {"max", layer.bounds.max}}},
                              {"attributes", layer.attributes},
                              {"crs", layer.crs.empty() ? Json() : Json(layer.crs)},
                              {"up", kAxisNames[static_cast<int>(layer.up)]}});
    if (layer.harmonic_degree) json["layers"].back()["harmonic_degree"] = *layer.harmonic_degree;
  }
  for (const DimensionInfo& dimension : scene.dimensions()) {
    Json entry = {{"name", dimension.name},
                  {"displayed", dimension.displayed},
                  {"range", dimension.range},
                  {"steps", dimension.steps.empty() ? Json() : Json(dimension.steps.size())},
                  {"kind", kDimensionKindNames[static_cast<int>(dimension.kind)]},
                  {"unit", dimension.unit}};
    if (!dimension.labels.empty()) entry["labels"] = dimension.labels;
    json["dimensions"].push_back(entry);
  }
  return json.dump(2) + "\n";
}

std::string describe(const LayerInfo& layer) {
  std::string text = fmt::format("{}\n  {:<12}{}\n  levels      {}\n", printable(layer.name),
                                 elements_of(layer), with_commas(layer.count), layer.levels);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    text += fmt::format("  {:<12}{:.13g} to {:.13g}\n", kAxisNames[axis], layer.bounds.min[axis],
                        layer.bounds.max[axis]);
  }
  text += fmt::format("  up          {}\n", kAxisNames[static_cast<int>(layer.up)]);
  if (layer.harmonic_degree)
    text += fmt::format("  harmonics   degree {}\n", *layer.harmonic_degree);
  text += fmt::format("  attributes  {}\n",
                      printable(fmt::format("{}", fmt::join(layer.attributes, ", "))));
  if (layer.dropped > 0) text += fmt::format("  dropped     {}\n", with_commas(layer.dropped));
  if (!layer.crs.empty()) {  // WKT has its name between the first two quotes
    const std::size_t name = layer.crs.find('"') + 1;
    text += fmt::format("  crs         {}\n",
                        printable(layer.crs.substr(name, layer.crs.find('"', name) - name)));
  }
  return text;
}

std::string describe(const DimensionInfo& dimension) {
  constexpr std::size_t kListed = 8;
  const auto labels = std::span(dimension.labels).first(std::min(dimension.labels.size(), kListed));
  const std::string values =
      labels.empty() ? fmt::format("{:.13g} to {:.13g}{}{}", dimension.range[0], dimension.range[1],
                                   dimension.unit.empty() ? "" : " ", dimension.unit)
                     : fmt::format("{}{}", fmt::join(labels, ", "),
                                   labels.size() < dimension.labels.size() ? ", ..." : "");
  const std::string steps =
      dimension.steps.empty() ? "continuous" : fmt::format("{} steps", dimension.steps.size());
  return printable(fmt::format("dimension {}: {} ({})", dimension.name, values, steps)) + "\n";
}

void run_info(const Arguments& args, Terminal& terminal) {
  const Scene scene = Scene::open_sources(gather_scene(args.sources, args.build).sources,
                                          for_cache(args), terminal);
  if (args.json) return terminal.print(describe_as_json(scene));
  for (const LayerInfo& layer : scene.layers()) terminal.print(describe(layer));
  for (const DimensionInfo& dimension : scene.dimensions()) {
    if (!dimension.displayed) terminal.print(describe(dimension));
  }
}

void run_validate(const Arguments& args, Terminal& terminal) {
  Scene::open_store(args.sources.front()).validate(args.view.threads, terminal);
  terminal.say(fmt::format("{}: valid", zarr::shown_name(args.sources.front())));
}

void export_with_looks(const Arguments& args, Terminal& terminal) {
  engine::check(args.view);
  const SceneFile wanted = gather_scene(args.sources, args.build);
  const Scene scene = Scene::open_sources(wanted.sources, for_cache(args), terminal);
  ViewOptions view = view_over(wanted.view, args);
  view.budget = args.memory;  // it is what textures may take
  const double start = seconds_now();
  scene.export_to(args.output, view, args.overwrite, terminal);
  terminal.say(fmt::format("{}: written in {:.1f} s", args.output, seconds_now() - start));
}

void run_export(const Arguments& args, Terminal& terminal) {
  Scene::check_export(args.output, args.overwrite);
  if (Scene::exports_looks(args.output)) return export_with_looks(args, terminal);
  if (!args.look_option.empty()) {
    fail<UsageError>("{} goes only with a .luxar.zarr; other formats get the data as it is",
                     args.look_option);
  }
  if (args.sources.size() > 1) {
    fail<UsageError>("{}: holds one source; build them into one store, or export to a .luxar.zarr",
                     args.output);
  }
  const Scene scene = Scene::open(args.sources, for_cache(args), terminal);
  scene.export_to(args.output, args.overwrite, args.view.threads, terminal);
  const LayerInfo layer = scene.layers().front();
  terminal.say(fmt::format("{}: {} {}", args.output, with_commas(layer.count), elements_of(layer)));
}

void run_demo(Arguments args, Terminal& terminal) {
  constexpr std::uint64_t kTightBudget = 128 << 20;
  if (args.output.empty()) args.output = "demo.mp4";
  while (args.output.ends_with('/')) args.output.pop_back();
  const fs::path extension = fs::path(args.output).extension();
  if (extension == ".las" || extension == ".laz" || extension == ".zarr") {
    write_demo(args.survey, args.output, for_cache(args), terminal);
    return terminal.say(fmt::format("{}: {} points", args.output, with_commas(args.survey.points)));
  }

  args.view.budget = args.view.budget.value_or(kTightBudget);
  args.view.background = {0x0B, 0x12, 0x1E};
  args.movie.path = demo_flight();
  const bool is_picture =
      (extension == ".png" || extension == ".jpg") && args.output.find('%') == std::string::npos;
  if (is_picture && !args.movie.frames) args.movie.frames = 1;
  Capture capture(args.output, args.overwrite, args.view, args.movie, terminal);
  const Staging scratch(args.output);
  const fs::path store = scratch.folder() / "island.zarr";
  terminal.say(fmt::format("Making up a survey of {} points", with_commas(args.survey.points)));
  write_demo(args.survey, store, for_cache(args), terminal);
  film(capture, Scene::open_store(store), args.output, terminal);
}

}  // namespace

void run(Arguments args, Terminal& terminal) {
  const zarr::StopScope scope(terminal);
  switch (args.command) {
    case Command::build:
      return run_build(args, terminal);
    case Command::render:
      return run_render(std::move(args), terminal);
    case Command::view:
      return run_view(args, terminal);
    case Command::info:
      return run_info(args, terminal);
    case Command::validate:
      return run_validate(args, terminal);
    case Command::export_file:
      return run_export(args, terminal);
    case Command::demo:
      return run_demo(std::move(args), terminal);
  }
}

}  // namespace lodestream::cli
