#include "lodestream/view.hpp"

#include <glm/trigonometric.hpp>

#include "base/fail.hpp"
#include "engine/stage.hpp"

namespace lodestream {
namespace {

constexpr std::size_t kStepsAhead = 3;

ViewState state_of(lod::State state) {
  if (state == lod::State::loading) return ViewState::loading;
  if (state == lod::State::settled) return ViewState::settled;
  return state == lod::State::failed ? ViewState::failed : ViewState::budget_limited;
}

}  // namespace

struct View::State {
  State(const Scene& scene, const ViewOptions& options, Monitor& monitor)
      : stage(scene, options, lod::Mode::viewer, monitor),
        camera(stage.framing(false).camera(0)),
        position(stage.start()),
        picture_size(std::size_t{1} * options.width * options.height *
                     (options.background ? 3 : 4)) {}

  // The next steps of the playing dimension, going round from its end to its start.
  [[nodiscard]] std::vector<stream::Shot> upcoming() {
    std::vector<stream::Shot> shots;
    if (!playing || stage.dimensions()[*playing].steps.empty()) return shots;
    const engine::Dimension& dimension = stage.dimensions()[*playing];
    const engine::Window now = position[*playing];
    engine::Position later = position;
    for (std::size_t ahead = 1; ahead <= kStepsAhead; ++ahead) {
      const double high =
          dimension.steps[(dimension.step_near(now.high) + ahead) % dimension.steps.size()];
      later[*playing] = {high - (now.high - now.low), high, now.at_value};
      shots.push_back(stage.shot(camera, later));
    }
    return shots;
  }

  engine::Stage stage;
  Camera camera;
  engine::Position position;
  std::optional<std::size_t> playing;
  std::size_t picture_size;
};

View::View(const Scene& scene, const ViewOptions& options, Monitor& monitor) {
  engine::check(options);
  state_ = std::make_unique<State>(scene, options, monitor);
  std::ignore = state_->stage.shot(state_->camera, state_->position);  // refuses a small budget
  state_->stage.expose(state_->position);
}

View::~View() = default;

void View::set_camera(const Pose& pose) {
  if (const char* fault = engine::fault_of(pose)) fail<UsageError>("the camera: {}", fault);
  const engine::Layout& layout = state_->stage.layout();
  state_->camera = state_->stage.camera(
      to_glm(pose.position) * layout.stretch, to_glm(pose.target) * layout.stretch,
      pose.up ? to_glm(*pose.up) * layout.stretch : layout.up, glm::radians(pose.fov));
}

void View::set_slice(const Slice& slice) {
  engine::Stage& stage = state_->stage;
  const std::size_t dimension = stage.sliceable(slice.dimension);
  state_->position[dimension] = stage.dimensions().window(dimension, slice.value);
}

void View::set_playing(const std::string& dimension) {
  state_->playing =
      dimension.empty() ? std::nullopt : std::optional(state_->stage.sliceable(dimension));
}

void View::set_budget(std::uint64_t bytes) {
  state_->stage.set_budget(bytes);
}

ViewFrame View::draw(double time, std::span<std::uint8_t> pixels) {
  State& state = *state_;
  if (pixels.size() != state.picture_size) {
    fail<UsageError>("the picture takes {} bytes, not {}", state.picture_size, pixels.size());
  }
  const stream::Shot shot = state.stage.shot(state.camera, state.position);
  const std::vector<stream::Shot> upcoming = state.upcoming();
  const stream::StreamFrame frame = state.stage.stream().evaluate(time, shot, upcoming);
  state.stage.draw(state.camera, state.position, frame.items, pixels);
  return {.state = state_of(frame.state),
          .failure = frame.failure,
          .resident_bytes = frame.resident_bytes,
          .wanted_bytes = frame.wanted_bytes,
          .drawn = frame.elements(),
          .loads = frame.loads,
          .next_draw = frame.next_evaluation};
}

bool View::wait(double seconds) {
  return state_->stage.stream().wait(seconds);
}

}  // namespace lodestream
