#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <initializer_list>
#include <iostream>

#include "base/fail.hpp"
#include "options/table.hpp"

namespace lodestream::cli {
namespace {

using Text = const std::string&;

void add(CLI::App& app, Arguments& args, const options::Option& option) {
  if (option.value.empty()) {
    app.add_flag_callback(option.flag, [&] { option.apply(args, {}); }, option.help);
    return;
  }
  const auto take_each = [&](const CLI::results_t& texts) {
    for (Text text : texts) option.apply(args, {&text, 1});
    return true;
  };
  CLI::Option* added = app.add_option(option.flag, take_each, option.help)
                           ->type_name(option.value)
                           ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option.value.starts_with('[')) added->expected(0, 1);
}

void add(CLI::App& app, Arguments& args, std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) add(app, args, options::named(flag));
}

void add_group(CLI::App& app, Arguments& args, Text group, std::string_view without = {}) {
  app.option_defaults()->group(group);
  for (const options::Option& option : options::table()) {
    if (option.group == group && option.flag != without) add(app, args, option);
  }
}

CLI::App& add_command(CLI::App& app, Arguments& args, Command command, Text name, Text help) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([&args, command] { args.command = command; });
  add(added, args, {"--threads"});
  return added;
}

CLI::Option* add_sources(CLI::App& app, Arguments& args, Text name, Text help) {
  return app.add_option(name, args.sources, help)->required()->type_name("");
}

CLI::Option* add_output(CLI::App& app, Arguments& args, Text help) {
  add(app, args, {"--overwrite"});
  return app.add_option("-o,--output", args.output, help)->type_name("OUT");
}

void add_commands(CLI::App& app, Arguments& args) {
  CLI::App& build =
      add_command(app, args, Command::build, "build", "Build input files into a store");
  add_sources(build, args, "INPUT",
              "Points, splats, lines or meshes: files or folders, which merge into one layer");
  add_output(build, args, "The store, such as scene.zarr")->required();
  add_group(build, args, "BUILDING");

  CLI::App& render = add_command(app, args, Command::render, "render", "Draw a picture or a film");
  add_sources(
      render, args, "SOURCE",
      "Stores or their URLs, input files or folders, each a layer; or a scene file (.json)");
  add_output(render, args,
             ".png, .jpg, .mp4, .webm, a pattern such as f/%05d.png, or - for raw RGB24")
      ->required();
  add(render, args, {"--report"});
  add_group(render, args, "CAMERA");
  add_group(render, args, "DIMENSIONS");
  add_group(render, args, "DETAIL");
  add_group(render, args, "LOOK");
  add_group(render, args, "FIGURES");
  add_group(render, args, "BUILDING");

  CLI::App& view = add_command(app, args, Command::view, "view", "Explore a scene in a browser");
  add_sources(view, args, "SOURCE", "As for render");
  add(view, args, {"--port"});
  view.add_flag("--no-open", args.no_open, "Only print the address");
  add_group(view, args, "DIMENSIONS", "--play");
  add_group(view, args, "DETAIL");
  add_group(view, args, "LOOK");
  add_group(view, args, "BUILDING");

  CLI::App& info =
      add_command(app, args, Command::info, "info", "Describe a store, an input file or a scene");
  add_sources(info, args, "SOURCE", "Stores, input files, folders of them or a scene file");
  info.add_flag("--json", args.json, "Print JSON");
  add(info, args, {"--budget"});
  add_group(info, args, "BUILDING");

  CLI::App& validate = add_command(app, args, Command::validate, "validate",
                                   "Check a store's structure, level errors and checksums");
  add_sources(validate, args, "SCENE", "A store: a folder, a .zip or a URL")->expected(1);

  CLI::App& exporting = add_command(app, args, Command::export_file, "export",
                                    "Write the finest level to a file, or a scene for Luxar");
  add_sources(
      exporting, args, "SOURCE",
      "A store, an input file or a folder of them; for Luxar also several, or a scene file");
  add_output(exporting, args,
             ".luxar.zarr, .luxar.zarr.zip or .ply, or for points also .las, .laz or .csv")
      ->required();
  add_group(exporting, args, "LOOK");
  add(exporting, args, {"--slice"});
  exporting.get_option("--slice")
      ->type_name("NAME=VALUE")
      ->description("The slice at which the viewer opens; repeatable");
  add(exporting, args, {"--axes"});
  add_group(exporting, args, "BUILDING");

  CLI::App& demo = add_command(app, args, Command::demo, "demo",
                               "Make up a survey and film it in a tight budget");
  add_output(demo, args,
             "The film (default: demo.mp4), or a .las, .laz or .zarr for the survey itself");
  add(demo, args, {"--points", "--seed", "--frames", "--fps", "--size", "--budget"});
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
  for (const CLI::Option* option : app.get_subcommands().front()->get_options()) {
    if (option->count() > 0 && option->get_group() == "LOOK") args.look_option = option->get_name();
  }
  return args;
}

}  // namespace lodestream::cli
