#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "cli/values.hpp"
#include "engine/options.hpp"
#include "engine/values.hpp"
#include "formats/table/names.hpp"
#include "scene/colormap.hpp"

namespace lodestream::cli {
namespace {

using Text = const std::string&;

// An option with one value, whose errors name it.
CLI::Option* add(CLI::App& app, Text name, Text value, Text help, std::function<void(Text)> take) {
  const auto take_each = [name, take = std::move(take)](const CLI::results_t& texts) {
    try {
      for (Text text : texts) take(text);
    } catch (const UsageError& error) {
      fail<UsageError>("{}: {}", name, error.what());
    }
    return true;
  };
  return app.add_option(name, take_each, help)
      ->type_name(value)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

CLI::App& add_command(CLI::App& app, Arguments& args, Command command, Text name, Text help) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([&args, command] { args.command = command; });
  add(added, "--threads", "N", "Threads to use (default: one a core)",
      [&](Text text) { args.threads = static_cast<unsigned>(parse_count(text, 1024)); });
  return added;
}

CLI::Option* add_sources(CLI::App& app, Arguments& args, Text name, Text help) {
  return app.add_option(name, args.sources, help)->required()->type_name("");
}

CLI::Option* add_output(CLI::App& app, Arguments& args, Text help) {
  app.add_flag("--overwrite", args.overwrite, "Replace the output if it exists");
  return app.add_option("-o,--output", args.output, help)->type_name("OUT");
}

void add_build_options(CLI::App& app, Arguments& args) {
  app.option_defaults()->group("BUILDING");
  add(app, "--memory", "SIZE", "Working memory (default: 1GiB, and no more than --budget)",
      [&](Text text) { args.memory = parse_bytes(text); });
  add(app, "--columns", "X,Y,Z", "The columns that are the position, by name or by number from 1",
      [&](Text text) { args.build.columns = parse_names(text); });
  add(app, "--dim", "COLUMN",
      "A further dimension; repeatable. A column named t, time or frame is one already",
      [&](Text text) { args.build.dimensions.push_back(text); });
  add(app, "--sequence", "NAME", "Each file is one step of dimension NAME, in natural order",
      [&](Text text) { args.build.sequence = text; });
  add(app, "--tracks", "COLUMN", "Join the rows that share this id into lines, in time order",
      [&](Text text) { args.build.tracks = text; });
  add(app, "--kind", "KIND", "Read as points, splats, lines or mesh, where a file could be several",
      [&](Text text) {
        args.build.kind = static_cast<ElementKind>(parse_choice(text, kElementKindNames));
      });
  add(app, "--scale", "X,Y,Z", "The size of one unit on each axis, such as a voxel's",
      [&](Text text) { args.build.scale = parse_vector(text); });
  add(app, "--up", "AXIS", "The axis that points up: x, y, z, -x, -y or -z (default: the format's)",
      [&](Text text) {
        args.view.up = static_cast<Axis>(parse_choice(text, kAxisNames));
        // A picture only turns the camera, so the store in the cache serves it as it is.
        if (app.get_name() == "build") args.build.up = args.view.up;
      });
}

void add_budget_option(CLI::App& app, ViewOptions& view) {
  add(app, "--budget", "SIZE",
      "Geometry in memory, such as 512MiB (default: a quarter of memory, 2GiB at most)",
      [&](Text text) { view.budget = parse_bytes(text); });
}

void add_timing_options(CLI::App& app, Arguments& args) {
  add(app, "--frames", "N", "Number of frames (default: 240 for an orbit)",
      [&](Text text) { args.movie.frames = parse_count(text, 1'000'000); });
  add(app, "--fps", "N", "Frames a second (default: 30)",
      [&](Text text) { args.movie.fps = parse_number(text); });
  add(app, "--size", "WxH", "Pixels (default: 1920x1080)", [&](Text text) {
    const auto [width, height] = parse_pair(text, "1920x1080");
    args.view.width = static_cast<int>(width);
    args.view.height = static_cast<int>(height);
  });
}

void add_camera_options(CLI::App& app, Arguments& args) {
  app.option_defaults()->group("CAMERA");
  app.add_flag("--orbit", args.movie.orbit, "Circle the scene once");
  add(app, "--path", "FILE.json", "Follow keyframes", [&](Text text) { args.path_file = text; });
  add_timing_options(app, args);
  add(app, "--range", "A:B", "Only frames A to B-1 of the same movie",
      [&](Text text) { args.movie.range = parse_pair(text, "0:120"); });
}

void add_detail_options(CLI::App& app, ViewOptions& view) {
  app.option_defaults()->group("DETAIL");
  add_budget_option(app, view);
  add(app, "--level", "auto|finest|N", "Level of detail; 1 is the coarsest", [&](Text text) {
    view.finest = text == "finest";
    view.level.reset();
    if (text != "auto" && !view.finest) view.level = parse_count(text, 1'000'000);
  });
  add(app, "--detail", "F", "Above 1 for finer levels, below for coarser",
      [&](Text text) { view.detail = parse_number(text); });
  add(app, "--device", "auto|cpu|gpu", "What draws", [&](Text text) {
    view.device = static_cast<Device>(parse_choice(text, std::array{"auto", "cpu", "gpu"}));
  });
}

void add_dimension_options(CLI::App& app, Arguments& args) {
  app.option_defaults()->group("DIMENSIONS");
  if (app.get_name() == "render") {
    add(app, "--play", "NAME", "Run through a dimension, a frame a step",
        [&](Text text) { args.movie.play = text; });
  }
  add(app, "--slice", "NAME=VALUE|NAME=A:B",
      "Where to cut a dimension that is not displayed; repeatable",
      [&](Text text) { args.view.slices.push_back(parse_slice(text)); });
  add(app, "--trail", "LENGTH", "How far tracks reach back from the present, in their time's units",
      [&](Text text) { args.view.trail = parse_number(text); });
  add(app, "--axes", "A,B,C", "The dimensions to display; two are seen flat",
      [&](Text text) { args.view.axes = parse_names(text); });
}

void add_look_options(CLI::App& app, ViewOptions& view) {
  app.option_defaults()->group("LOOK");
  add(app, "--color-by", "NAME", "An attribute, x, y, z, height or rgb",
      [&](Text text) { view.color_by = text; });
  add(app, "--colormap", "NAME", Colormap::names(), [&](Text text) { view.colormap = text; });
  add(app, "--color-range", "A:B", "The values at the colormap's ends (default: the middle 98%)",
      [&](Text text) { view.color_range = parse_range(text); });
  add(app, "--color", "'#rrggbb'", "One solid colour",
      [&](Text text) { view.color = parse_color(text); });
  add(app, "--background", "'#rrggbb'|none", "Default: black. none writes alpha",
      [&](Text text) { view.background = parse_background(text); });
  add(app, "--point-size", "auto|PIXELS", "auto follows the spacing of the points", [&](Text text) {
    view.point_size = text == "auto" ? std::nullopt : std::optional(parse_number(text));
  });
  add(app, "--line-width", "auto|PIXELS", "auto follows the radius of the lines", [&](Text text) {
    view.line_width = text == "auto" ? std::nullopt : std::optional(parse_number(text));
  });
  add(app, "--blend", "MODE",
      "opaque, normal, additive, luminous, max or volumetric (default: by kind)",
      [&](Text text) { view.blend = static_cast<Blend>(parse_choice(text, kBlendNames)); });
  add(app, "--opacity", "F", "From 0 to 1", [&](Text text) { view.opacity = parse_number(text); });
  add(app, "--absorption", "F", "How much volumetric elements dim what is behind (default: 1)",
      [&](Text text) { view.absorption = parse_number(text); });
  add(app, "--exposure", "F", "Multiplies the light in every blend mode but opaque and normal",
      [&](Text text) { view.exposure = parse_number(text); });
  add(app, "--shading", "edl|flat|none",
      "edl (default) shades points by depth and meshes smoothly; flat shows facets",
      [&](Text text) {
        view.lighting = engine::kShadings[parse_choice(text, engine::kShadingNames)];
        view.eye_dome_lighting = view.lighting != Lighting::none;
      });
  add(app, "--where", "NAME=V,V|NAME=A:B", "Only elements with these values; repeat to narrow down",
      [&](Text text) { view.where.push_back(parse_where(text)); });
  add(app, "--clip", "X0,Y0,Z0,X1,Y1,Z1", "Only what lies in this box",
      [&](Text text) { view.clip = parse_box(text); });
}

void add_figure_options(CLI::App& app, ViewOptions& view) {
  app.option_defaults()->group("FIGURES");
  add(app, "--supersample", "N", "Draw N times as large, up to 8, and average: smoother edges",
      [&](Text text) { view.supersample = static_cast<int>(parse_count(text, 1'000'000)); });
  add(app, "--scale-bar", "[UNIT]", "A bar of a round length, in the data's unit or in UNIT",
      [&](Text text) {
        if (std::error_code ignored;
            !formats::is_unit(text) && std::filesystem::exists(text, ignored)) {
          fail<UsageError>("{} is a source, not a unit; put the option after the sources", text);
        }
        view.scale_bar = text;
      })
      ->expected(0, 1);
  app.add_flag("--color-bar", view.color_bar, "What the colours mean: a bar, or a legend");
  app.add_flag("--time-stamp", view.time_stamp, "The values of the played or sliced dimensions");
}

void add_commands(CLI::App& app, Arguments& args) {
  CLI::App& build =
      add_command(app, args, Command::build, "build", "Build input files into a store");
  add_sources(build, args, "INPUT",
              "Points, splats, lines or meshes: files or folders, which merge into one layer");
  add_output(build, args, "The store, such as scene.zarr")->required();
  add_build_options(build, args);

  CLI::App& render = add_command(app, args, Command::render, "render", "Draw a picture or a film");
  add_sources(
      render, args, "SOURCE",
      "Stores or their URLs, input files or folders, each a layer; or a scene file (.json)");
  add_output(render, args,
             ".png, .jpg, .mp4, .webm, a pattern such as f/%05d.png, or - for raw RGB24")
      ->required();
  add(render, "--report", "FILE.json", "Write the memory and time of each frame",
      [&](Text text) { args.report_file = text; });
  add_camera_options(render, args);
  add_dimension_options(render, args);
  add_detail_options(render, args.view);
  add_look_options(render, args.view);
  add_figure_options(render, args.view);
  add_build_options(render, args);

  CLI::App& view = add_command(app, args, Command::view, "view", "Explore a scene in a browser");
  add_sources(view, args, "SOURCE", "As for render");
  add(view, "--port", "N", "The port to listen on, on loopback (default: any that is free)",
      [&](Text text) { args.port = static_cast<int>(parse_count(text, 65535)); });
  view.add_flag("--no-open", args.no_open, "Only print the address");
  add_dimension_options(view, args);
  add_detail_options(view, args.view);
  add_look_options(view, args.view);
  add_build_options(view, args);

  CLI::App& info =
      add_command(app, args, Command::info, "info", "Describe a store, an input file or a scene");
  add_sources(info, args, "SOURCE", "Stores, input files, folders of them or a scene file");
  info.add_flag("--json", args.json, "Print JSON");
  add_budget_option(info, args.view);
  add_build_options(info, args);

  CLI::App& validate = add_command(app, args, Command::validate, "validate",
                                   "Check a store's structure, level errors and checksums");
  add_sources(validate, args, "SCENE", "A store: a folder, a .zip or a URL")->expected(1);

  CLI::App& exporting = add_command(app, args, Command::export_file, "export",
                                    "Write the finest level to a file, or a scene for Luxar");
  add_sources(
      exporting, args, "SCENE",
      "A store, an input file or a folder of them; for Luxar also several, or a scene file");
  add_output(exporting, args,
             ".luxar.zarr, .luxar.zarr.zip or .ply, or for points also .las, .laz or .csv")
      ->required();
  add_look_options(exporting, args.view);
  add(exporting, "--slice", "NAME=VALUE", "The slice at which the viewer opens; repeatable",
      [&](Text text) { args.view.slices.push_back(parse_slice(text)); });
  add(exporting, "--axes", "A,B,C", "The dimensions to display; two are seen flat",
      [&](Text text) { args.view.axes = parse_names(text); });
  add_build_options(exporting, args);

  CLI::App& demo = add_command(app, args, Command::demo, "demo",
                               "Make up a survey and film it in a tight budget");
  add_output(demo, args,
             "The film (default: demo.mp4), or a .las, .laz or .zarr for the survey itself");
  add(demo, "--points", "N", "Size of the survey (default: 20000000)",
      [&](Text text) { args.survey.points = parse_count(text, std::uint64_t{1} << 40); });
  add(demo, "--seed", "N", "Another number gives another island",
      [&](Text text) { args.survey.seed = parse_count(text, ~std::uint32_t{0}); });
  add_timing_options(demo, args);
  add_budget_option(demo, args.view);
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments args;
  CLI::App app("Pictures and films of points, splats, lines and meshes far larger than memory.",
               "lodestream");
  app.set_version_flag("--version", "lodestream " LODESTREAM_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  add_commands(app, args);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    if (chosen.empty()) {
      fail<UsageError>(
          "\"{}\" is not a command; use build, render, view, info, validate, export or demo",
          words[1]);
    }
    fail<UsageError>("{}; see `lodestream {} --help`", error.what(), chosen.front()->get_name());
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    fail<UsageError>("name a command");
  }
  if (args.movie.orbit && args.path_file) fail<UsageError>("choose one of --orbit and --path");
  args.view.threads = args.threads;
  for (const CLI::Option* option : app.get_subcommands().front()->get_options()) {
    if (option->count() > 0) args.given.insert(option->get_name());
    if (option->count() > 0 && option->get_group() == "LOOK") args.look_option = option->get_name();
  }
  return args;
}

ViewOptions view_over(const ViewOptions& file, const Arguments& args) {
  const auto given = [&](const char* name) { return args.given.contains(name); };
  ViewOptions view = args.view;
  if (!given("--background")) view.background = file.background;
  view.authored_background = !given("--background");
  if (!view.up) view.up = file.up;
  if (!view.clip) view.clip = file.clip;
  if (!view.trail) view.trail = file.trail;
  if (view.axes.empty()) view.axes = file.axes;
  for (const Slice& slice : file.slices) {
    const auto is_it = [&](Text name) { return engine::same_name(name, slice.dimension); };
    if (!is_it(args.movie.play) && std::ranges::none_of(args.view.axes, is_it) &&
        std::ranges::none_of(args.view.slices, is_it, &Slice::dimension)) {
      view.slices.push_back(slice);
    }
  }
  view.layers = file.layers;
  for (LayerOptions& layer : view.layers) {
    const bool recolored = given("--color") || given("--color-by");
    if (recolored || given("--colormap")) layer.color.reset();
    if (recolored) layer.color_by.clear();
    if (recolored || given("--colormap")) layer.colormap.clear();
    if (recolored) layer.color_range.reset();
    if (view.color_range && !layer.color && !recolored) layer.color_range = view.color_range;
    if (given("--opacity")) layer.opacity.reset();
    if (given("--blend")) layer.blend.reset();
    if (given("--exposure")) layer.exposure.reset();
    if (given("--absorption")) layer.absorption.reset();
    if (given("--point-size")) layer.point_size.reset();
    if (given("--line-width")) layer.line_width.reset();
    if (given("--shading")) layer.lighting.reset();
  }
  return view;
}

}  // namespace lodestream::cli
