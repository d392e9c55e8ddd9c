#include "lodestream/view.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "engine/viewing/studio.hpp"

namespace lodestream {

struct View::State {
  State(std::shared_ptr<engine::Studio> shared, const engine::Outlook& outlook)
      : studio(std::move(shared)), seat(studio->add()) {
    studio->aim(seat, outlook);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { studio->remove(seat); }

  template <class Change>
  void change(const Change& apply) {
    engine::Outlook outlook = studio->outlook(seat);
    apply(outlook);
    studio->aim(seat, outlook);
  }

  std::shared_ptr<engine::Studio> studio;
  engine::Studio::Seat seat;
  double time = 0;  // of the last `draw`
  bool may_keep = false;
};

View::View(const Scene& scene, const ViewOptions& options, Monitor& monitor)
    : state_(std::make_unique<State>(std::make_shared<engine::Studio>(scene, options, monitor),
                                     engine::Outlook{options.width, options.height})) {}

View::View(std::unique_ptr<State> state) : state_(std::move(state)) {}

View::~View() = default;

std::unique_ptr<View> View::share() const {
  auto state = std::make_unique<State>(state_->studio, state_->studio->outlook(state_->seat));
  return std::unique_ptr<View>(new View(std::move(state)));
}

void View::set_camera(const Pose& pose) {
  state_->change([&](engine::Outlook& outlook) { outlook.pose = pose; });
}

void View::set_size(int width, int height) {
  state_->change([&](engine::Outlook& outlook) {
    outlook.width = width;
    outlook.height = height;
  });
}

void View::set_slice(const Slice& slice) {
  const engine::Stage& stage = state_->studio->stage();
  const std::size_t dimension = stage.sliceable(slice.dimension);
  std::ignore = stage.dimensions().window(dimension, slice.value);
  const std::string& name = stage.dimensions()[dimension].name;
  state_->change([&](engine::Outlook& outlook) {
    std::erase_if(outlook.slices, [&](const Slice& old) { return old.dimension == name; });
    outlook.slices.push_back({name, slice.value});
  });
}

void View::set_playing(const std::string& dimension) {
  if (!dimension.empty()) std::ignore = state_->studio->stage().sliceable(dimension);
  state_->change([&](engine::Outlook& outlook) { outlook.playing = dimension; });
}

void View::set_tint(bool by_level) {
  state_->change([&](engine::Outlook& outlook) { outlook.tint = by_level; });
}

void View::set_budget(std::uint64_t bytes) {
  state_->studio->set_budget(bytes);
}

void View::set_options(const ViewOptions& options, Monitor& monitor) {
  state_->studio->set_options(options, monitor);
  state_->may_keep = true;
}

void View::retry() {
  state_->studio->retry();
  state_->may_keep = true;
}

Pose View::fit() const {
  return state_->studio->fit(state_->seat);
}

ViewFrame View::draw(double time, std::span<std::uint8_t> pixels) {
  const engine::Outlook& outlook = state_->studio->outlook(state_->seat);
  return draw(time, pixels, outlook.width, outlook.height);
}

ViewFrame View::draw(double time, std::span<std::uint8_t> pixels, int width, int height) {
  auto& [studio, seat, last_time, may_keep] = *state_;
  const engine::Outlook& outlook = studio->outlook(seat);
  if (width < 1 || height < 1 || width > outlook.width || height > outlook.height) {
    fail<UsageError>("a picture must be from 1x1 to the view's {}x{}", outlook.width,
                     outlook.height);
  }
  const std::size_t size = std::size_t{1} * width * height * (studio->options().background ? 3 : 4);
  if (pixels.size() != size)
    fail<UsageError>("the picture takes {} bytes, not {}", size, pixels.size());
  ViewFrame frame = studio->evaluate(last_time = time);
  frame.kept = may_keep = may_keep && !studio->ready(seat);
  if (frame.kept) return frame;
  if (!studio->draw(seat, width, height, pixels)) {
    frame.state = ViewState::loading;
    frame.next_draw = time;
    frame.kept = may_keep = true;
  }
  frame.drawn = studio->elements(seat);
  return frame;
}

std::vector<LayerReadout> View::readouts() {
  std::ignore = state_->studio->evaluate(state_->time);
  return state_->studio->readouts(state_->seat);
}

std::optional<Picked> View::pick(double x, double y) {
  std::ignore = state_->studio->evaluate(state_->time);
  return state_->studio->pick(state_->seat, x, y);
}

bool View::wait(double seconds) {
  return state_->studio->stage().stream().wait(seconds);
}

}  // namespace lodestream
