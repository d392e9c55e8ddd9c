#include "viewer/protocol.hpp"

#include <cmath>

#include "capture/path_json.hpp"
#include "engine/options/scene_json.hpp"
#include "engine/styling/units.hpp"

namespace lodestream::viewer {
namespace {

using engine::Entry;
using engine::Json;

constexpr double kLongestViewSide = 8192;
constexpr double kLargestWhole = 0x1p53;

Entry needed(const Entry& message, const std::string& key) {
  const auto entry = message.find(key);
  if (!entry) fail("{}: it needs \"{}\"", message.place, key);
  return *entry;
}

template <class T>
T whole(const Entry& entry, double least, double most = std::numeric_limits<T>::max()) {
  const double value = entry.number();
  if (value < least || value > most || value != std::floor(value)) {
    entry.refuse(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<T>(value);
}

bool flag(const Entry& message, const std::string& key) {
  const auto entry = message.find(key);
  if (entry && !entry->json.is_boolean()) entry->refuse("true or false");
  return entry && entry->json.get<bool>();
}

ViewRequest read_view(const Entry& message) {
  ViewRequest view{whole<std::uint32_t>(needed(message, "input"), 0),
                   flag(message, "moving"),
                   {.width = whole<int>(needed(message, "width"), 1, kLongestViewSide),
                    .height = whole<int>(needed(message, "height"), 1, kLongestViewSide),
                    .tint = flag(message, "tint")},
                   flag(message, "idle")};
  if (const auto covered = message.find("covered")) {
    const std::vector<Entry> sides = covered->parts();
    if (sides.size() != view.outlook.covered.size()) covered->refuse("four numbers");
    for (std::size_t i = 0; i < sides.size(); ++i)
      view.outlook.covered[i] = whole<int>(sides[i], 0, kLongestViewSide);
  }
  if (const auto camera = message.find("camera")) {
    Pose& pose = view.outlook.pose.emplace(
        Pose{needed(*camera, "position").vector(), needed(*camera, "target").vector()});
    if (const auto e = camera->find("up")) pose.up = e->vector();
    if (const auto e = camera->find("fov")) pose.fov = e->number();
    pose.orthographic = flag(*camera, "orthographic");
  }
  if (const auto e = message.find("slice")) view.outlook.slices = engine::read_slices(*e);
  if (const auto e = message.find("playing")) view.outlook.playing = e->text();
  return view;
}

LookRequest read_look_and_locks(const Entry& message) {
  ViewOptions look = engine::read_look(needed(message, "look"));
  if (const auto levels = message.find("levels")) {
    const std::vector<Entry> locks = levels->parts();
    for (std::size_t i = 0; i < std::min(locks.size(), look.layers.size()); ++i) {
      if (!locks[i].json.is_null()) look.layers[i].level = whole<std::uint32_t>(locks[i], 1);
    }
  }
  return {look};
}

Movie read_movie(const Entry& message) {
  Movie movie;
  movie.orbit = flag(message, "orbit");
  if (message.find("keyframes")) movie.path = capture::path_in(message.json, message.place);
  if (const auto e = message.find("play")) movie.play = e->text();
  if (const auto e = message.find("frames")) movie.frames = whole<std::uint32_t>(*e, 1);
  if (const auto e = message.find("fps")) movie.fps = e->number();
  return movie;
}

CaptureRequest read_capture(const Entry& message, bool film) {
  CaptureRequest capture{"screenshot.png", {}, {}};
  ViewOptions& picture = capture.picture;
  picture.width = whole<int>(needed(message, "width"), 1);
  picture.height = whole<int>(needed(message, "height"), 1);
  if (const auto e = message.find("supersample")) picture.supersample = whole<int>(*e, 1);
  if (flag(message, "transparent")) picture.background.reset();
  if (flag(message, "scale_bar")) picture.scale_bar = "";
  picture.color_bar = flag(message, "color_bar");
  picture.time_stamp = flag(message, "time_stamp");
  if (const auto fault = engine::fault_of(picture)) fail("the {} {}", fault->key, fault->rule);
  if (film) {
    constexpr std::array kFormats = {"mp4", "webm"};
    const auto format = message.find("format");
    capture.name = fmt::format("film.{}", kFormats[format ? format->choice(kFormats) : 0]);
    capture.movie = read_movie(message);
  }
  return capture;
}

SaveRequest read_save(const Entry& message) {
  if (needed(message, "what").choice(std::array{"scene", "path"}) == 0) return {};
  std::ignore = capture::path_in(message.json, message.place);
  return {Json::object({{"keyframes", message.json["keyframes"]}}).dump(1) + "\n"};
}

decltype(Request::body) read_body(const Entry& message, const std::string& type) {
  if (type == "view") return read_view(message);
  if (type == "ack") return AckRequest{whole<std::uint32_t>(needed(message, "frame"), 0)};
  if (type == "look") return read_look_and_locks(message);
  if (type == "pick")
    return PickRequest{needed(message, "x").number(), needed(message, "y").number()};
  if (type == "budget")
    return BudgetRequest{whole<std::uint64_t>(needed(message, "bytes"), 1, kLargestWhole)};
  if (type == "retry") return RetryRequest{};
  if (type == "screenshot" || type == "film") return read_capture(message, type == "film");
  if (type == "cancel") return CancelRequest{};
  if (type == "save") return read_save(message);
  if (type != "preview") fail("\"{}\" is no type of message", type);
  std::ignore = needed(message, "keyframes");
  return PreviewRequest{read_movie(message)};
}

// Names come from data, and need not be UTF-8.
std::string text_of(const char* type, const Tag& tag, const Json& keys) {
  Json message = {{"type", type}};
  if (tag.id) message["id"] = *tag.id;
  message.update(keys);
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// The engine names the way out as an option of the command line, where the page has a control.
std::string for_page(std::string_view message) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kWordings = {
      {{"--slice, --where and --clip", "the slices, the filters and the clip box"},
       {"; pass --budget ", "; set it to "},
       {"; pass a smaller --budget", "; lower the budget"},
       {"; raise --budget", "; raise the budget"},
       {"; pass --color-by", "; colour a layer by an attribute"},
       {"; pass a larger --size", "; choose a larger size"},
       {"; name it, as in --scale-bar m", ""},
       {"; --budget ", "; a budget of "}}};
  std::string text(message);
  for (const auto& [option, control] : kWordings) {
    if (const std::size_t at = text.rfind(option); at != std::string::npos)
      text.replace(at, option.size(), control);
  }
  return text;
}

Json json_of(const Pose& pose) {
  Json json = {{"position", pose.position},
               {"target", pose.target},
               {"fov", pose.fov},
               {"orthographic", pose.orthographic}};
  if (pose.up) json["up"] = *pose.up;
  return json;
}

Json json_of(const Box& box) {
  return {box.min.x, box.min.y, box.min.z, box.max.x, box.max.y, box.max.z};
}

Json colormaps() {
  constexpr std::size_t kStops = 16;
  Json maps;
  for (const std::string& name : engine::colormap_names()) {
    const Colormap map = Colormap::named(name);
    for (std::size_t i = 0; i < kStops; ++i) {
      const std::uint32_t color = map.colors[map.categorical ? i : i * 255 / (kStops - 1)];
      maps[name].push_back(
          fmt::format("#{:02x}{:02x}{:02x}", color & 0xFF, color >> 8 & 0xFF, color >> 16 & 0xFF));
    }
  }
  return maps;
}

Json dimensions_of(const engine::Stage& stage) {
  Json all = Json::array();
  for (const engine::Dimension& dimension : stage.dimensions().all()) {
    const engine::Window& start = stage.start()[all.size()];
    const bool displayed = stage.layout().displays(all.size());
    Json json = {{"name", dimension.name},
                 {"unit", engine::unit_symbol(dimension.unit)},
                 {"kind", kDimensionKindNames[static_cast<std::size_t>(dimension.kind)]},
                 {"displayed", displayed},
                 {"range", Range{dimension.range.low, dimension.range.high}},
                 {"steps", dimension.steps},
                 {"labels", dimension.labels}};
    if (!displayed)
      json["start"] = start.at_value ? Json(start.low) : Json(Range{start.low, start.high});
    all.push_back(std::move(json));
  }
  return all;
}

Json json_of(const engine::SourceInfo& source, const LayerOptions& in_force) {
  Json attributes = Json::array();
  for (const auto& [name, range, labels] : source.attributes) {
    attributes.push_back({{"name", name}, {"labels", labels}});
    if (range) attributes.back()["range"] = *range;
  }
  ViewOptions alone;
  alone.layers = {in_force};
  const LayerInfo& layer = source.whole;
  return {{"name", layer.name},
          {"kind", layer.kind},
          {"count", layer.count},
          {"levels", layer.levels},
          {"bounds", json_of(Box{to_glm(layer.bounds.min), to_glm(layer.bounds.max)})},
          {"attributes", std::move(attributes)},
          {"shown", engine::json_of_look(alone)["layers"][0]}};
}

// Lengths have none where a displayed dimension is no position.
std::string unit_of(const engine::Stage& stage) {
  for (std::size_t i = 0; i < stage.dimensions().all().size(); ++i) {
    if (stage.layout().displays(i) && !stage.dimensions()[i].position_axis) return {};
  }
  for (const auto& style : stage.styling().layers) {
    if (const std::string unit = engine::world_unit(style->layer->schema()); !unit.empty())
      return unit;
  }
  return stage.styling().feeds.empty() ? "" : stage.dimensions()[0].unit;
}

}  // namespace

Request read_request(const std::string& text) {
  Request request;
  try {
    const Json json = engine::parse_json(text, "a message");
    request.tag.type = formats::excerpt(needed({json, "a message"}, "type").text());
    const Entry message{json, request.tag.type};
    if (const auto id = message.find("id"))
      request.tag.id = whole<std::int64_t>(*id, -kLargestWhole, kLargestWhole);
    request.body = read_body(message, request.tag.type);
  } catch (const std::exception& error) {
    request.body = BadRequest{error.what()};
  }
  return request;
}

std::string opening_message(std::string_view title, std::string_view stage, std::uint64_t done,
                            std::uint64_t total, std::string_view failure) {
  Json json = {{"title", title}, {"stage", stage}, {"done", done}, {"total", total}};
  if (!failure.empty()) json["failure"] = failure;
  return text_of("opening", {}, json);
}

std::string scene_message(const Tag& tag, std::string_view title, const engine::Studio& studio,
                          std::span<const engine::SourceInfo> sources) {
  const engine::Stage& stage = studio.stage();
  const engine::Layout& layout = stage.layout();
  ViewOptions look = studio.options();
  look.slices.clear();
  Json levels = Json::array();
  Json layers = Json::array();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    levels.push_back(std::exchange(look.layers[i].level, std::nullopt));
    layers.push_back(json_of(sources[i], engine::options_in_force(stage, i)));
  }
  Json axes = Json::array();
  for (const auto& axis : layout.axes) {
    if (axis && layout.displays(*axis)) axes.push_back(stage.dimensions()[*axis].name);
  }
  const glm::dvec3 up = layout.up * glm::sign(layout.stretch);
  return text_of("scene", tag,
                 {{"title", title},
                  {"look", engine::json_of_look(look)},
                  {"levels", std::move(levels)},
                  {"axes", std::move(axes)},
                  {"flat", layout.flat},
                  {"up", to_vector(up)},
                  {"stretch", to_vector(layout.stretch)},
                  {"unit", engine::unit_symbol(unit_of(stage))},
                  {"bounds", json_of(stage.outline_box().mapped(1.0 / layout.stretch))},
                  {"colormaps", colormaps()},
                  {"blends", kBlendNames},
                  {"dimensions", dimensions_of(stage)},
                  {"layers", std::move(layers)}});
}

std::string status_message(const Status& status) {
  constexpr std::array kStates = {"loading", "settled", "budget-limited", "failed"};
  Json layers = Json::array();
  for (const auto& [text, coarsest, finest, off_screen] : status.layers) {
    layers.push_back(
        {{"readout", text}, {"levels", std::array{coarsest, finest}}, {"off_screen", off_screen}});
  }
  const ViewFrame& frame = status.frame;
  return text_of(
      "status", {},
      {{"input", status.input},
       {"state", status.capturing ? "capturing" : kStates[static_cast<std::size_t>(frame.state)]},
       {"paused", status.paused},
       {"failure", for_page(frame.failure)},
       {"budget", status.budget},
       {"resident", frame.resident_bytes},
       {"wanted", frame.wanted_bytes},
       {"drawn", frame.drawn},
       {"fit", json_of(status.fit)},
       {"layers", std::move(layers)}});
}

std::string picked_message(const Tag& tag, const std::optional<Picked>& picked) {
  if (!picked) return text_of("picked", tag, Json::object());
  Json values = Json::array();
  for (const auto& [name, text] : picked->values) values.push_back(Json::array({name, text}));
  return text_of("picked", tag,
                 {{"layer", picked->source},
                  {"position", picked->position},
                  {"exact", !values.empty()},
                  {"values", values}});
}

std::string previewed_message(const Tag& tag, double fps, std::span<const PreviewFrame> frames) {
  Json all = Json::array();
  for (const auto& [pose, slices] : frames) {
    Json slice = Json::object();
    for (const auto& [name, value] : slices) {
      slice[name] = std::visit([](const auto& held) { return Json(held); }, value);
    }
    all.push_back({{"camera", json_of(pose)}, {"slice", std::move(slice)}});
  }
  return text_of("previewed", tag, {{"fps", fps}, {"frames", std::move(all)}});
}

std::string progress_message(const Tag& tag, std::uint64_t done, std::uint64_t total) {
  return text_of("progress", tag, {{"done", done}, {"total", total}});
}

std::string done_message(const Tag& tag, std::string_view id, std::string_view name,
                         std::uint64_t bytes) {
  return text_of("done", tag,
                 {{"url", fmt::format("download/{}", id)}, {"name", name}, {"bytes", bytes}});
}

std::string cancelled_message(const Tag& tag) {
  return text_of("cancelled", tag, Json::object());
}

std::string warning_message(std::string_view message) {
  return text_of("warning", {}, Json::object({{"message", for_page(message)}}));
}

std::string error_message(const Tag& tag, std::string_view message) {
  return text_of("error", tag, {{"request", tag.type}, {"message", for_page(message)}});
}

std::string scene_file_text(const SceneFile& scene) {
  return engine::text_of_scene(scene, {});
}

}  // namespace lodestream::viewer
