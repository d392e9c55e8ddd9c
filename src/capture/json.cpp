// The JSON that goes into a capture, and the JSON that comes out.

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "base/json_limits.hpp"
#include "capture/path_json.hpp"
#include "capture/track.hpp"

namespace lodestream {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kMaxPathSize = 16 << 20;

bool are_numbers(const Json& value, std::size_t count) {
  return value.is_array() && value.size() == count &&
         std::ranges::all_of(value, [](const Json& part) { return part.is_number(); });
}

std::vector<Slice> slices_from(const Json& json, const std::string& place) {
  const auto refuse = [&] {
    fail(
        R"({}: "slice" gives each dimension a number, a label or a range: {{"time": 3, "z": [0, 9]}})",
        place);
  };
  if (!json.is_object()) refuse();
  std::vector<Slice> slices;
  for (const auto& [name, value] : json.items()) {
    if (value.is_number()) {
      slices.push_back({name, value.get<double>()});
    } else if (value.is_string()) {
      slices.push_back({name, value.get<std::string>()});
    } else if (are_numbers(value, 2)) {
      slices.push_back({name, value.get<Range>()});
    } else {
      refuse();
    }
  }
  return slices;
}

Keyframe keyframe_from(const Json& json, const std::string& place) {
  for (const char* needed : {"time", "position", "target"}) {
    if (!json.is_object() || !json.contains(needed)) fail("{}: it needs \"{}\"", place, needed);
  }
  Keyframe key;
  for (const auto& [name, value] : json.items()) {
    if (name == "time" || name == "fov") {
      if (!value.is_number()) fail("{}: \"{}\" must be a number", place, name);
      (name == "time" ? key.time : key.pose.fov) = value.get<double>();
    } else if (name == "position" || name == "target" || name == "up") {
      if (!are_numbers(value, 3)) fail("{}: \"{}\" must be three numbers, [x, y, z]", place, name);
      (name == "position" ? key.pose.position
       : name == "target" ? key.pose.target
                          : key.pose.up.emplace()) = value.get<Vector>();
    } else if (name == "orthographic") {
      if (!value.is_boolean()) fail("{}: \"{}\" must be true or false", place, name);
      key.pose.orthographic = value.get<bool>();
    } else if (name == "slice") {
      key.slices = slices_from(value, place);
    } else {
      fail(
          "{}: \"{}\" is unknown; a keyframe has time, position, target, up, fov, orthographic and "
          "slice",
          place, name);
    }
  }
  return key;
}

double to_microseconds(double milliseconds) {
  return std::round(milliseconds * 1000) / 1000;
}

}  // namespace

std::vector<Keyframe> read_path(const std::filesystem::path& file) {
  return parse_path(File::open(file).read_text(kMaxPathSize), file.string());
}

std::vector<Keyframe> parse_path(const std::string& text, const std::string& name) {
  constexpr std::size_t kMostKeys = 256;  // the parser compares each key with all before it
  if (exceeds_json_limits(text, kMostKeys)) {
    fail(
        "{}: is nested more than {} deep, or has more than {} keys in one object, and so is no "
        "path",
        name, kMaxJsonDepth, kMostKeys);
  }
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail("{}: not valid JSON: {}", name, cause.substr(cause.find(' ') + 1, 200));
  }
  return capture::path_in(json, name);
}

std::vector<Keyframe> capture::path_in(const Json& json, const std::string& name) {
  if (!json.contains("keyframes") || !json["keyframes"].is_array() || json["keyframes"].empty()) {
    fail(R"({}: a path is {{"keyframes": [...]}}, with at least one keyframe)", name);
  }
  std::vector<Keyframe> path;
  for (const Json& key : json["keyframes"]) {
    path.push_back(keyframe_from(key, fmt::format("{}: keyframe {}", name, path.size() + 1)));
  }
  if (const auto fault = capture::fault_of(path)) fail("{}: {}", name, *fault);
  return path;
}

std::string Report::to_json() const {
  Json rows = Json::array();
  for (const FrameReport& frame : frames) {
    rows.push_back({{"state", frame.budget_limited ? "budget-limited" : "settled"},
                    {"resident_bytes", frame.resident_bytes},
                    {"wanted_bytes", frame.wanted_bytes},
                    {"drawn", frame.drawn},
                    {"loads", frame.loads},
                    {"evictions", frame.evictions},
                    {"select_ms", to_microseconds(frame.select_ms)},
                    {"wait_ms", to_microseconds(frame.wait_ms)},
                    {"draw_ms", to_microseconds(frame.draw_ms)}});
    if (device != "cpu") rows.back()["uploaded_bytes"] = frame.uploaded_bytes;
  }
  const Json report = {{"budget_bytes", budget_bytes},
                       {"peak_bytes", peak_bytes},
                       {"device", device},
                       {"frames", std::move(rows)}};
  return report.dump(1) + "\n";
}

}  // namespace lodestream
