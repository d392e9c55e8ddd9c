#include "lodestream/stills.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "capture/track.hpp"

namespace lodestream {

struct Stills::State {
  /// Where `slices` cut the stage, if it serves them as one of their own would: a range, or a cut
  /// through a continuum, changes how a stage streams.
  [[nodiscard]] std::optional<engine::Position> reuse(std::span<const Slice> slices) const {
    // A scale bar keeps its length from one picture to the next.
    if (!stage || view.scale_bar ||
        !std::ranges::equal(slices, view.slices, {}, &Slice::dimension, &Slice::dimension)) {
      return std::nullopt;
    }
    engine::Position position = stage->start();
    if (std::ranges::equal(slices, view.slices)) return position;
    if (!scene.data().authored.empty() || !std::ranges::all_of(view.layers, &LayerOptions::visible))
      return std::nullopt;
    for (const Slice& slice : slices) {
      const std::size_t index = stage->sliceable(slice.dimension);
      position[index] = stage->dimensions().window(index, slice.value);
      if (stage->dimensions()[index].kind == DimensionKind::continuous ||
          !position[index].at_value || !stage->start()[index].at_value) {
        return std::nullopt;
      }
    }
    return position;
  }

  Scene scene;
  ViewOptions view;  // of the stage
  std::unique_ptr<engine::Stage> stage{};
  std::vector<Slice> exposed_for{};
};

Stills::Stills(const Scene& scene, const ViewOptions& view)
    : state_(std::make_unique<State>(scene, view)) {
  engine::check(view);
}

Stills::~Stills() = default;

Report Stills::draw(const std::optional<Pose>& pose, std::span<const Slice> slices,
                    std::span<std::uint8_t> pixels, Monitor& monitor) {
  ViewOptions& view = state_->view;
  const std::size_t size = std::size_t{1} * view.width * view.height * (view.background ? 3 : 4);
  if (pixels.size() != size)
    fail<UsageError>("the picture takes {} bytes, not {}", size, pixels.size());
  if (const char* fault = pose ? engine::fault_of(*pose) : nullptr)
    fail<UsageError>("the camera: {}", fault);

  std::optional<engine::Position> position = state_->reuse(slices);
  // It is put back only after a picture, so that none starts from a failure.
  std::unique_ptr<engine::Stage> stage = std::move(state_->stage);
  const bool is_new = !position;
  if (is_new) {
    stage.reset();
    view.slices.assign(slices.begin(), slices.end());
    stage = std::make_unique<engine::Stage>(state_->scene, view, lod::Mode::capture, monitor);
    position = stage->start();
  }
  Movie movie;
  if (pose) movie.path = {{.pose = *pose}};
  const Camera camera = capture::Track(movie, {}, *stage).camera(0);
  if (is_new || !std::ranges::equal(slices, state_->exposed_for)) stage->expose(*position);
  state_->exposed_for.assign(slices.begin(), slices.end());

  const stream::Shot shot = stage->shot(camera, *position);
  stage->stream().rewind();
  stage->stream().advance(0, shot);
  const stream::StreamFrame frame = stage->stream().settle(monitor);
  if (frame.state == lod::State::failed) fail("{}", frame.failure);
  stage->draw(camera, *position, frame.items, pixels);

  Report report{stage->budget(), stage->stream().peak_bytes(), std::string(stage->device()), {}};
  report.frames.push_back({.budget_limited = frame.state == lod::State::budget_limited,
                           .resident_bytes = frame.resident_bytes,
                           .wanted_bytes = frame.wanted_bytes,
                           .drawn = frame.elements(),
                           .loads = frame.loads,
                           .evictions = frame.evictions});
  capture::warn_of_shortfalls(report, frame.ample_bytes, monitor);
  state_->stage = std::move(stage);
  return report;
}

}  // namespace lodestream
