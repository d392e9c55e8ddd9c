#include <strings.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "luxar/parsing.hpp"

namespace lodestream::luxar {
namespace {

struct Versions {
  unsigned major;
  unsigned oldest_minor;
  unsigned newest_minor;
};
constexpr Versions kSceneVersions{0, 1, 2};
constexpr Versions kSplatVersions{3, 0, 4};

constexpr std::pair<std::string_view, double> kLenses[] = {{"28mm Wide", 75},
                                                           {"35mm", 63},
                                                           {"50mm Normal", 47},
                                                           {"85mm Portrait", 29},
                                                           {"135mm Tele", 18}};

constexpr std::pair<const char*, const char*> kEffects[] = {
    {"bloom_enabled", "bloom"},
    {"vignette_enabled", "the vignette"},
    {"detector_noise_enabled", "detector noise"},
    {"chromatic_lens_distortion_enabled", "lens distortion"},
    {"cinematic_mode", "cinematic effects"}};

void read_header(const Attributes& root, Store& store) {
  store.is_splat_tree = root.text("format_type") == "gsplats_zarr";
  if (!store.is_splat_tree && root.text("type") != "scene") {
    fail("{}: a Zarr store, but neither a Luxar scene nor a splat tree", root.place());
  }
  if (root.flag("incomplete")) {
    fail("{}: its writer stopped before the end; write it again", root.place());
  }
  store.version = root.text("format_version", root.text("luxar_version"));
  if (store.version.empty() && !root.has("format_type")) return;

  const Versions known = store.is_splat_tree ? kSplatVersions : kSceneVersions;
  const std::string_view version = store.version;
  const std::size_t dot = version.find('.');
  const auto major = number_in<unsigned>(version.substr(0, dot));
  const auto minor = number_in<unsigned>(version.substr(dot + 1));
  const std::string range =
      fmt::format("{0}.{1} to {0}.{2}", known.major, known.oldest_minor, known.newest_minor);
  if (dot == std::string_view::npos || major != known.major || minor < known.oldest_minor) {
    fail("{}: format version {:.20?} cannot be read; have Luxar write it as one of {}",
         root.place(), version, range);
  }
  if (minor > known.newest_minor) {
    store.warnings.push_back(
        fmt::format("{}: format version {} is newer than {}; what it adds is left out",
                    root.place(), version, range));
  }
}

Dimension read_dimension(const Attributes& entry, Range found) {
  Dimension dimension;
  dimension.name = entry.text("name");
  dimension.unit = entry.text("unit");
  dimension.cyclic = entry.flag("cyclic");
  dimension.categories = entry.texts("categories");
  dimension.step = entry.number("step").value_or(1);
  if (!dimension.categories.empty()) {
    dimension.kind = DimensionKind::categorical;
    found = {0, static_cast<double>(dimension.categories.size() - 1)};
  } else if (entry.flag("discrete") || !(entry.flag("display") || entry.flag("spatial"))) {
    dimension.kind = DimensionKind::discrete;
  }
  const std::vector range = entry.numbers("range", 2);
  dimension.range = range.empty() ? found : Range{range[0], range[1]};
  if (dimension.step <= 0 || dimension.range[0] > dimension.range[1]) {
    entry.damaged(fmt::format("the dimension {:.60?} has a bad range or step", dimension.name));
  }
  return dimension;
}

void read_dimensions(const Attributes& root, Store& store) {
  const Extents bounds = read_bounds(root);
  const std::vector entries = root.object("scene_dimensions").objects("dimensions");
  const std::size_t count =
      entries.empty() ? root.count("ndim").value_or(bounds.empty() ? 3 : bounds.min.size())
                      : entries.size();
  if (count > kMaxDimensions) {
    fail("{}: {} dimensions are past the limit of {}", root.place(), count, kMaxDimensions);
  }
  const std::vector opening =
      root.object("viewer_config").object("dimensions").numbers("current_step");
  for (std::size_t at = 0; at < count; ++at) {
    const bool bounded = at < bounds.min.size() && bounds.min[at] <= bounds.max[at];
    const Range found = bounded ? Range{bounds.min[at], bounds.max[at]} : Range{0, 1};
    Dimension dimension;
    if (entries.empty()) {
      dimension.name = at < 3 ? kAxisNames[at] : fmt::format("dim{}", at);
      dimension.kind = at < 3 ? DimensionKind::continuous : DimensionKind::discrete;
      dimension.range = found;
    } else {
      dimension = read_dimension(entries[at], found);
    }
    const auto [low, high] = dimension.range;
    dimension.opening = dimension.kind == DimensionKind::continuous ? low / 2 + high / 2 : low;
    if (at < opening.size()) dimension.opening = std::clamp(opening[at], low, high);
    store.dimensions.push_back(std::move(dimension));
    if (store.displayed.size() < 3 && (entries.empty() || entries[at].flag("display"))) {
      store.displayed.push_back(at);
    }
  }
  if (store.displayed.empty()) root.damaged("none of its dimensions is displayed");
}

AuthoredCamera read_camera(const Attributes& config) {
  const Attributes authored = config.object("camera");
  const auto vector = [&](const char* key) {
    const std::vector values = authored.numbers(key, 3);
    return values.empty() ? std::nullopt : std::optional(Vector{values[0], values[1], values[2]});
  };
  AuthoredCamera camera{.position = vector("position"),
                        .target = vector("target"),
                        .up = vector("up"),
                        .target_node = authored.text("target_node"),
                        .view_axis = authored.text("view_axis"),
                        .orthographic = config.text("control_type") == "ortho"};
  for (const auto& [lens, fov] : kLenses) {
    if (authored.text("fov_preset") == lens) camera.fov = fov;
  }
  camera.fov = std::clamp(authored.number("fov").value_or(camera.fov), 1.0, 179.0);
  if (const std::optional zoom = authored.number("zoom"); zoom > 0) camera.zoom = *zoom;
  if (camera.view_axis != "xy" && camera.view_axis != "xz" && camera.view_axis != "yz") {
    camera.view_axis.clear();
  }
  return camera;
}

ViewerConfig read_viewer_config(const Attributes& config) {
  ViewerConfig viewer{.title = config.text("title"), .camera = read_camera(config)};
  const std::string color = config.text("background_color");
  if (color.size() == 7) viewer.background = number_in<unsigned>(color.substr(1), 16).value_or(0);
  viewer.tone_mapping = config.text("tone_mapping", viewer.tone_mapping);
  viewer.exposure = config.number("exposure").value_or(0);
  viewer.offset = config.number("global_offset").value_or(0);
  viewer.gamma = std::clamp(config.number("global_gamma").value_or(1), 0.1, 10.0);
  return viewer;
}

}  // namespace

bool has_luxar_name(const std::filesystem::path& source) {
  std::string_view name = source.native();
  if (zarr::is_url(source)) name = name.substr(0, name.find_first_of("?#"));
  while (name.ends_with('/')) name.remove_suffix(1);
  const auto take = [&](std::string_view ending) {
    const bool found =
        name.size() >= ending.size() &&
        ::strncasecmp(&name[name.size() - ending.size()], ending.data(), ending.size()) == 0;
    if (found) name.remove_suffix(ending.size());
    return found;
  };
  take(".zip");
  return take(".luxar.zarr") || take(".gsplats.zarr");
}

Store open_store(std::shared_ptr<const zarr::Storage> storage,
                 std::optional<std::string> root_document) {
  Members members(storage, std::move(root_document));
  const Attributes root = members.attributes("");
  const Attributes config = root.object("viewer_config");
  Store store;
  store.storage = std::move(storage);
  read_header(root, store);
  read_dimensions(root, store);
  store.citation = root.object("citation").text("short");
  store.viewer = read_viewer_config(config);

  std::vector<std::string> left_out;
  read_tree(members, store, left_out);
  if (members.has_group("overlays")) left_out.emplace_back("overlays");
  for (const auto& [key, effect] : kEffects) {
    if (config.flag(key)) left_out.emplace_back(effect);
  }
  std::ranges::sort(left_out);
  left_out.erase(std::ranges::unique(left_out).begin(), left_out.end());
  if (!left_out.empty()) {
    left_out.resize(std::min<std::size_t>(left_out.size(), 12));
    store.warnings.push_back(
        fmt::format("{}: left out of the picture: {}", root.place(), fmt::join(left_out, ", ")));
  }
  return store;
}

}  // namespace lodestream::luxar
