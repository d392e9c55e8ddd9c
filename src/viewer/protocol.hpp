// The messages of docs/viewer-protocol.md, as values. No other file of the viewer knows JSON.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "engine/inspecting/inventory.hpp"
#include "engine/viewing/studio.hpp"
#include "lodestream/capture.hpp"
#include "lodestream/scene_file.hpp"

namespace lodestream::viewer {

/// What an answer or an error has to say of the request that it is for.
struct Tag {
  std::string type;
  std::optional<std::int64_t> id{};
};

struct ViewRequest {
  std::uint32_t input = 0;
  bool moving = false;
  engine::Outlook outlook;
  /// The tab's user has done nothing to cause it.
  bool idle = false;
};
struct LookRequest {
  /// What a scene file can say, with each layer's lock.
  ViewOptions look;
};
struct AckRequest {
  std::uint32_t frame = 0;
};
struct PickRequest {
  double x = 0;
  double y = 0;
};
struct BudgetRequest {
  std::uint64_t bytes = 0;
};
struct RetryRequest {};
/// A screenshot or a film.
struct CaptureRequest {
  /// The name of the file to make.
  std::string name;
  /// Only its size, supersampling and figures count, and whether it has a background.
  ViewOptions picture;
  Movie movie;
};
struct CancelRequest {};
struct SaveRequest {
  /// That of a path file, or else the scene is to be saved.
  std::optional<std::string> text;
};
struct PreviewRequest {
  Movie movie;
};
struct BadRequest {
  std::string cause;
};

struct Request {
  Tag tag;
  std::variant<BadRequest, ViewRequest, LookRequest, AckRequest, PickRequest, BudgetRequest,
               RetryRequest, CaptureRequest, CancelRequest, SaveRequest, PreviewRequest>
      body;
};

[[nodiscard]] Request read_request(const std::string& text);

struct Status {
  std::uint32_t input = 0;
  ViewFrame frame;
  bool capturing = false;
  /// The capture has the whole budget.
  bool paused = false;
  std::uint64_t budget = 0;
  Pose fit;
  std::vector<LayerReadout> layers{};
};

struct PreviewFrame {
  Pose pose;
  std::vector<Slice> slices;
};

[[nodiscard]] std::string opening_message(std::string_view title, std::string_view stage,
                                          std::uint64_t done, std::uint64_t total,
                                          std::string_view failure = {});
[[nodiscard]] std::string scene_message(const Tag& tag, std::string_view title,
                                        const engine::Studio& studio,
                                        std::span<const engine::SourceInfo> sources);
[[nodiscard]] std::string status_message(const Status& status);
[[nodiscard]] std::string picked_message(const Tag& tag, const std::optional<Picked>& picked);
[[nodiscard]] std::string previewed_message(const Tag& tag, double fps,
                                            std::span<const PreviewFrame> frames);
[[nodiscard]] std::string progress_message(const Tag& tag, std::uint64_t done, std::uint64_t total);
[[nodiscard]] std::string done_message(const Tag& tag, std::string_view id, std::string_view name,
                                       std::uint64_t bytes);
[[nodiscard]] std::string cancelled_message(const Tag& tag);
[[nodiscard]] std::string warning_message(std::string_view message);
[[nodiscard]] std::string error_message(const Tag& tag, std::string_view message);

/// @throws Error
[[nodiscard]] std::string scene_file_text(const SceneFile& scene);

}  // namespace lodestream::viewer
