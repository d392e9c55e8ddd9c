#include "options/table.hpp"

#include <algorithm>
#include <vector>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "engine/options/options.hpp"
#include "formats/table/names.hpp"
#include "scene/colormap.hpp"

namespace lodestream::options {
namespace {

using Options = std::vector<Option>;

double number(Words words) {
  return parse_number(text_of(words));
}

std::uint64_t count(Words words, std::uint64_t most = 1'000'000) {
  return parse_count(text_of(words), most);
}

template <class Choice>
Choice choice(Words words, std::span<const char* const> names) {
  return static_cast<Choice>(parse_choice(text_of(words), names));
}

std::optional<double> pixels(Words words) {
  return text_of(words) == "auto" ? std::nullopt : std::optional(number(words));
}

Options general_options() {
  return {
      {"", "--threads", "N", "Threads to use (default: one a core)",
       [](Request& to, Words w) { to.view.threads = static_cast<unsigned>(count(w, 1024)); }},
      {"", "--overwrite", "", "Replace the output if it exists",
       [](Request& to, Words) { to.overwrite = true; }},
      {"", "--report", "FILE.json", "Write the memory and time of each frame",
       [](Request& to, Words w) { to.report_file = text_of(w); }},
      {"", "--port", "N", "The port to listen on, on loopback (default: any that is free)",
       [](Request& to, Words w) { to.port = static_cast<int>(count(w, 65535)); }},
      {"", "--points", "N", "Size of the survey (default: 20000000)",
       [](Request& to, Words w) { to.survey.points = count(w, std::uint64_t{1} << 40); }},
      {"", "--seed", "N", "Another number gives another island",
       [](Request& to, Words w) { to.survey.seed = count(w, ~std::uint32_t{0}); }},
  };
}

Options building_options() {
  const char* group = "BUILDING";
  return {
      {group, "--memory", "SIZE", "Working memory (default: 1GiB, and no more than --budget)",
       [](Request& to, Words w) { to.memory = parse_bytes(text_of(w)); }},
      {group, "--columns", "X,Y,Z",
       "The columns that are the position, by name or by number from 1",
       [](Request& to, Words w) { to.build.columns = parse_names(w); }},
      {group, "--dim", "COLUMN",
       "A further dimension; repeatable. A column named t, time or frame is one already",
       [](Request& to, Words w) {
         to.build.dimensions.insert(to.build.dimensions.end(), w.begin(), w.end());
       }},
      {group, "--sequence", "NAME", "Each file is one step of dimension NAME, in natural order",
       [](Request& to, Words w) { to.build.sequence = text_of(w); }},
      {group, "--tracks", "ID[,PARENT]",
       "Join the rows that share an id into lines, in time order, and each line to its parent's",
       [](Request& to, Words w) { to.build.tracks = text_of(w); }},
      {group, "--kind", "KIND",
       "Read as points, splats, lines or mesh, where a file could be several",
       [](Request& to, Words w) { to.build.kind = choice<ElementKind>(w, kElementKindNames); }},
      {group, "--scale", "X,Y,Z", "The size of one unit on each axis, such as a voxel's",
       [](Request& to, Words w) { to.build.scale = parse_vector(w); }},
      {group, "--up", "AXIS",
       "The axis that points up: x, y, z, -x, -y or -z (default: the format's)",
       [](Request& to, Words w) { to.view.up = choice<Axis>(w, kAxisNames); }},
  };
}

Options camera_options() {
  const char* group = "CAMERA";
  return {
      {group, "--orbit", "", "Circle the scene once",
       [](Request& to, Words) { to.movie.orbit = true; }},
      {group, "--path", "FILE.json", "Follow keyframes",
       [](Request& to, Words w) { to.path_file = text_of(w); }},
      {group, "--frames", "N", "Number of frames (default: 240 for an orbit)",
       [](Request& to, Words w) { to.movie.frames = count(w); }},
      {group, "--fps", "N", "Frames a second (default: 30)",
       [](Request& to, Words w) { to.movie.fps = number(w); }},
      {group, "--size", "WxH", "Pixels (default: 1920x1080)",
       [](Request& to, Words w) {
         const auto [width, height] = parse_pair(w, "1920x1080");
         to.view.width = static_cast<int>(width);
         to.view.height = static_cast<int>(height);
       }},
      {group, "--range", "A:B", "Only frames A to B-1 of the same movie",
       [](Request& to, Words w) { to.movie.range = parse_pair(w, "0:120"); }},
  };
}

Options dimension_options() {
  const char* group = "DIMENSIONS";
  return {
      {group, "--play", "NAME", "Run through a dimension, a frame a step",
       [](Request& to, Words w) { to.movie.play = text_of(w); }},
      {group, "--slice", "NAME=VALUE|NAME=A:B",
       "Where to cut a dimension that is not displayed; repeatable",
       [](Request& to, Words w) { to.view.slices.push_back(parse_slice(w)); }},
      {group, "--trail", "LENGTH",
       "How far tracks reach back from the present, in their time's units",
       [](Request& to, Words w) { to.view.trail = number(w); }},
      {group, "--axes", "A,B,C", "The dimensions to display; two are seen flat",
       [](Request& to, Words w) { to.view.axes = parse_names(w); }},
  };
}

Options detail_options() {
  const char* group = "DETAIL";
  return {
      {group, "--budget", "SIZE",
       "Geometry in memory, such as 512MiB (default: a quarter of memory, 2GiB at most)",
       [](Request& to, Words w) { to.view.budget = parse_bytes(text_of(w)); }},
      {group, "--level", "auto|finest|N", "Level of detail; 1 is the coarsest",
       [](Request& to, Words w) {
         to.view.finest = text_of(w) == "finest";
         to.view.level.reset();
         if (text_of(w) != "auto" && !to.view.finest) to.view.level = count(w);
       }},
      {group, "--detail", "F", "Above 1 for finer levels, below for coarser",
       [](Request& to, Words w) { to.view.detail = number(w); }},
      {group, "--device", "auto|cpu|gpu", "What draws",
       [](Request& to, Words w) {
         to.view.device = choice<Device>(w, std::array{"auto", "cpu", "gpu"});
       }},
  };
}

Options look_options() {
  const char* group = "LOOK";
  return {
      {group, "--color-by", "NAME", "An attribute, x, y, z, height or rgb",
       [](Request& to, Words w) { to.view.color_by = text_of(w); }},
      {group, "--colormap", "NAME", Colormap::names(),
       [](Request& to, Words w) { to.view.colormap = text_of(w); }},
      {group, "--color-range", "A:B", "The values at the colormap's ends (default: the middle 98%)",
       [](Request& to, Words w) { to.view.color_range = parse_range(w); }},
      {group, "--color", "'#rrggbb'", "One solid colour",
       [](Request& to, Words w) { to.view.color = parse_color(text_of(w)); }},
      {group, "--background", "'#rrggbb'|none", "Default: black. none writes alpha",
       [](Request& to, Words w) { to.view.background = parse_background(text_of(w)); }},
      {group, "--point-size", "auto|PIXELS", "auto follows the spacing of the points",
       [](Request& to, Words w) { to.view.point_size = pixels(w); }},
      {group, "--line-width", "auto|PIXELS", "auto follows the radius of the lines",
       [](Request& to, Words w) { to.view.line_width = pixels(w); }},
      {group, "--blend", "MODE",
       "opaque, normal, additive, luminous, max or volumetric (default: by kind)",
       [](Request& to, Words w) { to.view.blend = choice<Blend>(w, kBlendNames); }},
      {group, "--opacity", "F", "From 0 to 1",
       [](Request& to, Words w) { to.view.opacity = number(w); }},
      {group, "--absorption", "F", "How much volumetric elements dim what is behind (default: 1)",
       [](Request& to, Words w) { to.view.absorption = number(w); }},
      {group, "--exposure", "F", "Multiplies the light in every blend mode but opaque and normal",
       [](Request& to, Words w) { to.view.exposure = number(w); }},
      {group, "--shading", "edl|flat|none",
       "edl (default) shades points by depth and meshes smoothly; flat shows facets",
       [](Request& to, Words w) {
         to.view.lighting = engine::kShadings[choice<std::size_t>(w, engine::kShadingNames)];
         to.view.eye_dome_lighting = to.view.lighting != Lighting::none;
       }},
      {group, "--where", "NAME=V,V|NAME=A:B",
       "Only elements with these values; repeat to narrow down",
       [](Request& to, Words w) { to.view.where.push_back(parse_where(w)); }},
      {group, "--clip", "X0,Y0,Z0,X1,Y1,Z1", "Only what lies in this box",
       [](Request& to, Words w) { to.view.clip = parse_box(w); }},
  };
}

Options figure_options() {
  const char* group = "FIGURES";
  return {
      {group, "--supersample", "N", "Draw N times as large, up to 8, and average: smoother edges",
       [](Request& to, Words w) { to.view.supersample = static_cast<int>(count(w)); }},
      {group, "--scale-bar", "[UNIT]", "A bar of a round length, in the data's unit or in UNIT",
       [](Request& to, Words w) {
         const std::string unit = text_of(w);
         if (std::error_code ignored;
             !formats::is_unit(unit) && std::filesystem::exists(unit, ignored)) {
           fail<UsageError>("{} is a source, not a unit; put the option after the sources", unit);
         }
         to.view.scale_bar = unit;
       }},
      {group, "--color-bar", "", "What the colours mean: a bar, or a legend",
       [](Request& to, Words) { to.view.color_bar = true; }},
      {group, "--time-stamp", "", "The values of the played or sliced dimensions",
       [](Request& to, Words) { to.view.time_stamp = true; }},
  };
}

Options all_options() {
  Options all;
  for (const auto some : {general_options, building_options, camera_options, dimension_options,
                          detail_options, look_options, figure_options}) {
    std::ranges::move(some(), std::back_inserter(all));
  }
  return all;
}

}  // namespace

void Option::apply(Request& request, Words words) const {
  try {
    if (words.empty() && !value.empty() && !value.starts_with('['))
      fail<UsageError>("needs a value, {}", value);
    take(request, words);
  } catch (const UsageError& error) {
    fail<UsageError>("{}: {}", flag, error.what());
  }
  request.given.insert(flag);
}

std::string Option::keyword() const {
  std::string name = flag == "--dim" ? "dims" : flag.substr(2);
  std::ranges::replace(name, '-', '_');
  return name;
}

std::span<const Option> table() {
  static const Options kAll = all_options();
  return kAll;
}

const Option& named(std::string_view flag) {
  const auto found = std::ranges::find(table(), flag, &Option::flag);
  if (found == table().end()) fail<UsageError>("{} is not an option", flag);
  return *found;
}

}  // namespace lodestream::options
