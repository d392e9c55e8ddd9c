#include "engine/viewing/studio.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>

#include "base/fail.hpp"
#include "engine/inspecting/element.hpp"
#include "engine/inspecting/picking.hpp"
#include "engine/styling/restyling.hpp"
#include "scene/mesh_record.hpp"

namespace lodestream::engine {
namespace {

constexpr std::size_t kStepsAhead = 3;
// After a change that reloads, the last picture stays this long rather than flash coarse.
constexpr double kHold = 0.25;
// By level, and round again. Neighbours are far apart in hue.
constexpr std::array<std::uint32_t, 8> kTints = {0x2020C0, 0x10A8C0, 0x30B020, 0xC0A010,
                                                 0xA020B8, 0x1068C0, 0xC04020, 0x90C0A0};

ViewState state_of(lod::State state) {
  if (state == lod::State::loading) return ViewState::loading;
  if (state == lod::State::settled) return ViewState::settled;
  return state == lod::State::failed ? ViewState::failed : ViewState::budget_limited;
}

bool same_item(const DrawItem& a, const DrawItem& b) {
  return std::tie(a.buffer, a.start, a.weight, a.brightness, a.tint) ==
         std::tie(b.buffer, b.start, b.weight, b.brightness, b.tint);
}

bool same_window(const Window& a, const Window& b) {
  return a.low == b.low && a.high == b.high;
}

bool is_textured(const std::shared_ptr<const store::Layer>& layer) {
  return layer->schema().kind == ElementKind::mesh &&
         MeshLayout::of_mesh(layer->schema()).uv != nullptr;
}

std::optional<std::size_t> hidden_dimension(const Stage& stage, std::string_view name) {
  const auto& all = stage.dimensions().all();
  const auto is_it = [&](const Dimension& own) { return same_name(own.name, name); };
  if (std::ranges::none_of(all, is_it)) return std::nullopt;
  const std::size_t index = stage.dimensions().find(name);
  return stage.layout().displays(index) ? std::nullopt : std::optional(index);
}

}  // namespace

Studio::Studio(Scene scene, const ViewOptions& options, Monitor& monitor,
               std::function<void()> on_load)
    : scene_(std::move(scene)), on_load_(std::move(on_load)), options_(options) {
  check(options);
  if (!options_.budget) options_.budget = default_budget();
  staged_ = options_;
  stage_ = make_stage(options_, monitor);
}

std::unique_ptr<Stage> Studio::make_stage(const ViewOptions& options, Monitor& monitor) const {
  auto stage =
      std::make_unique<Stage>(scene_, options, lod::Mode::viewer, monitor, on_load_, stage_.get());
  stage->prepare_for(stage->start());
  std::ignore = stage->stream();  // refuses a small budget
  stage->expose(stage->start(), [&](std::uint64_t bytes) {
    if (stage_ && resident_bytes_ + stage->shared_bytes() + bytes > stage->budget())
      stage_->release();
  });
  return stage;
}

Studio::Seat Studio::add() {
  const auto seat =
      static_cast<Seat>(std::ranges::find_if(seats_, std::logical_not()) - seats_.begin());
  constexpr std::size_t kMostSeats = lod::kMaxViews / kStepsAhead;
  if (seat >= kMostSeats) fail("a scene can have {} views at most", kMostSeats);
  if (seat == seats_.size()) seats_.emplace_back();
  seats_[seat] = std::make_unique<Sitting>();
  return seat;
}

void Studio::aim(Seat seat, const Outlook& outlook) {
  ViewOptions sized;
  sized.width = outlook.width;
  sized.height = outlook.height;
  check(sized);
  if (const char* fault = outlook.pose ? fault_of(*outlook.pose) : nullptr) {
    fail<UsageError>("the camera: {}", fault);
  }
  Sitting& sitting = *seats_[seat];
  if (outlook == sitting.outlook) return;
  const bool reframe =
      std::tie(outlook.width, outlook.height, outlook.covered) !=
      std::tie(sitting.outlook.width, sitting.outlook.height, sitting.outlook.covered);
  sitting.outlook.covered = outlook.covered;
  const bool unchanged = !sitting.changed && outlook.pose && outlook == sitting.outlook;
  sitting.outlook = outlook;
  resolve(sitting, reframe);
  sitting.changed = !unchanged;
}

void Studio::resolve(Sitting& sitting, bool reframe) const {
  const Outlook& outlook = sitting.outlook;
  const Layout& layout = stage_->layout();
  if (reframe) {
    sitting.framing = stage_->framing(false, outlook.width, outlook.height).camera(0);
    if (!stage_->styling().opening)
      sitting.framing = clear_of(outlook.covered, sitting.framing, stage_->styling().outline);
  }
  sitting.camera = sitting.framing;
  if (const auto& pose = outlook.pose) {
    sitting.camera = stage_->camera(to_glm(pose->position) * layout.stretch,
                                    to_glm(pose->target) * layout.stretch,
                                    pose->up ? to_glm(*pose->up) * layout.stretch : layout.up,
                                    glm::radians(pose->fov), pose->orthographic);
    sitting.camera.width = outlook.width;
    sitting.camera.height = outlook.height;
  }
  sitting.position = stage_->start();
  sitting.slices.clear();
  sitting.complaint.clear();
  for (const Slice& slice : outlook.slices) {
    const auto dimension = hidden_dimension(*stage_, slice.dimension);
    if (!dimension) continue;
    try {
      sitting.position[*dimension] = stage_->dimensions().window(*dimension, slice.value);
      sitting.slices.push_back(slice);
    } catch (const Error& error) {
      sitting.complaint = error.what();
    }
  }
  sitting.playing = hidden_dimension(*stage_, outlook.playing);
  sitting.changed = true;
}

Pose Studio::fit(Seat seat) const {
  const Camera& camera = seats_[seat]->framing;
  const Box& box = stage_->outline_box();
  double distance = glm::dot(box.centre() - camera.eye, camera.forward);
  if (!(distance > 0)) distance = std::max(box.longest_side(), 1.0);
  const glm::dvec3 target = camera.eye + distance * camera.forward;
  if (camera.orthographic()) distance = camera.half_height / std::tan(0.5 * camera.fov_y);
  const Layout& layout = stage_->layout();
  const bool upright =
      std::abs(glm::dot(camera.right, layout.up)) < 1e-9 && glm::dot(camera.up, layout.up) > 1e-6;
  return {to_vector((target - distance * camera.forward) / layout.stretch),
          to_vector(target / layout.stretch),
          to_vector(glm::normalize((upright ? layout.up : camera.up) / layout.stretch)),
          glm::degrees(camera.fov_y), camera.orthographic() && !layout.flat};
}

// The buffers of authored stores hold their looks.
bool Studio::can_adjust(const ViewOptions& options) const {
  return same_styling(staged_, options) &&
         std::ranges::all_of(
             stage_->sources().subspan(stage_->styling().layers.size()),
             [&](std::size_t source) { return same_drawing(staged_, options, source); });
}

void Studio::set_options(ViewOptions options, Monitor& monitor) {
  check(options);
  options.budget = options_.budget;
  const bool blank = options.layers.size() == scene_.data().source_count() &&
                     std::ranges::none_of(options.layers, &LayerOptions::visible);
  const bool restages = !blank && !can_adjust(options);
  if (restages) {
    // The new stage loads textures of its own, and needs room for them.
    if (std::ranges::any_of(scene_.data().layers, is_textured)) stage_->release();
    std::unique_ptr<Stage> next = make_stage(options, monitor);
    next->succeed(*stage_);
    stage_ = std::move(next);
  } else if (!blank) {
    stage_->adjust(options);
  }
  if (!blank) staged_ = options;
  options_ = std::move(options);
  blank_ = blank;
  for (const auto& sitting : seats_) {
    if (sitting && sitting->outlook.width > 0) resolve(*sitting, restages);
  }
}

void Studio::set_budget(std::uint64_t bytes) {
  if (bytes < stage_->budget())
    std::ignore = stage_->stream();  // only it can tell what is too small
  stage_->set_budget(bytes);
  options_.budget = bytes;
}

void Studio::retry() {
  stage_->restart();
  device_failure_.reset();
  faults_ = 0;
}

std::uint64_t Studio::release() {
  stage_->release();
  return stage_->budget() - stage_->shared_bytes();
}

// The next steps of the playing dimension, going round from its end to its start.
void Studio::add_upcoming(const Sitting& sitting, std::vector<stream::Shot>& shots) const {
  if (!sitting.playing || stage_->dimensions()[*sitting.playing].steps.empty()) return;
  const Dimension& dimension = stage_->dimensions()[*sitting.playing];
  const Window now = sitting.position[*sitting.playing];
  Position later = sitting.position;
  for (std::size_t ahead = 1; ahead <= kStepsAhead; ++ahead) {
    const double high =
        dimension.steps[(dimension.step_near(now.high) + ahead) % dimension.steps.size()];
    later[*sitting.playing] = {high - (now.high - now.low), high, now.at_value};
    shots.push_back(stage_->shot(sitting.camera, later));
  }
}

stream::StreamFrame Studio::evaluate_stream(double time) {
  while (!seats_.empty() && !seats_.back()) seats_.pop_back();
  const auto is_aimed = [&](Seat seat) {
    return seat < seats_.size() && seats_[seat] && seats_[seat]->outlook.width > 0;
  };
  std::vector<Seat> seen;
  for (Seat seat = 0; seat < seats_.size(); ++seat) {
    if (!is_aimed(seat)) continue;
    if (!is_aimed(favoured_)) favoured_ = seat;
    Sitting& sitting = *seats_[seat];
    sitting.waits_for_slice =
        !stage_->styling().feeds.empty() &&
        !std::ranges::equal(sitting.position, seats_[favoured_]->position, same_window);
    if (sitting.waits_for_slice || blank_) continue;
    stage_->prepare_for(sitting.position);  // for all before any shot, which is of one stream
    seen.push_back(seat);
  }
  std::vector<stream::Shot> shots(seats_.size());
  std::vector<stream::Shot> upcoming;
  for (const Seat seat : seen) {
    shots[seat] = stage_->shot(seats_[seat]->camera, seats_[seat]->position);
    add_upcoming(*seats_[seat], upcoming);
  }
  stream::StreamFrame frame = stage_->stream().evaluate(time, shots, upcoming);
  if (seen.empty()) {  // the policy has skipped the frame
    frame.state = lod::State::settled;
    frame.failure.clear();
    frame.next_evaluation = lod::kInfinity;
    frame.ends.clear();
  }
  frame.ends.resize(seats_.size());
  return frame;
}

// The buffers of authored stores do not say which slice they are of.
bool Studio::lacks_its_slices(const Sitting& sitting) const {
  const auto& layers = stage_->styling().layers;
  if (sitting.items.empty() || !stage_->styling().feeds.empty()) return true;
  std::vector<std::vector<std::uint32_t>> wanted(layers.size());
  for (std::size_t layer = 0; layer < layers.size(); ++layer)
    wanted[layer] = slices_at(stage_->dimensions(), layer, sitting.position);
  for (std::size_t i = 0; i < sitting.items.size(); ++i) {
    const std::uint32_t layer = sitting.items[i].layer;
    const store::Node node = layers[layer]->layer->node(sitting.sources[i].node);
    if (!std::ranges::binary_search(wanted[layer], node.slice)) return true;
  }
  return false;
}

// Views keep their last pictures until the stage has something to show again.
void Studio::note(const DeviceFault& fault) {
  fault_ = fault;
  for (const auto& sitting : seats_) {
    if (!sitting) continue;
    sitting->items.clear();
    sitting->held_until = 0;
    sitting->changed = true;
  }
  if (on_load_) on_load_();
}

stream::StreamFrame Studio::evaluate_past_faults(double time) {
  constexpr int kMostFaults = 3;
  for (;;) {
    if (const std::optional<DeviceFault> fault = std::exchange(fault_, std::nullopt)) {
      try {
        stage_->recover(*fault, ++faults_ < kMostFaults);
      } catch (const Error& error) {
        device_failure_ = error;
      }
      options_.budget = stage_->budget();
    }
    if (device_failure_) throw Error(*device_failure_);
    try {
      return evaluate_stream(time);
    } catch (const DeviceFault& fault) {
      note(fault);
    }
  }
}

ViewFrame Studio::evaluate(double time) {
  const stream::StreamFrame frame = evaluate_past_faults(time);
  resident_bytes_ = frame.resident_bytes;
  at_rest_ = frame.state != lod::State::loading;
  double next_draw = frame.next_evaluation;
  for (Seat seat = 0; seat < seats_.size(); ++seat) {
    if (!seats_[seat]) continue;
    Sitting& sitting = *seats_[seat];
    std::vector<DrawItem> items;
    sitting.sources.clear();
    for (std::size_t i = seat == 0 ? 0 : frame.ends[seat - 1]; i < frame.ends[seat]; ++i) {
      items.push_back(frame.items[i]);
      sitting.sources.push_back(frame.sources[i]);
      if (sitting.outlook.tint) items.back().tint = kTints[frame.sources[i].level % kTints.size()];
    }
    sitting.changed |= frame.first || !std::ranges::equal(items, sitting.items, same_item);
    sitting.items = std::move(items);
    const bool holds =
        sitting.playing && frame.state == lod::State::loading && lacks_its_slices(sitting);
    sitting.changed |= std::exchange(sitting.holds, holds) != holds;

    std::optional<double>& until = sitting.held_until;
    if ((frame.first || sitting.waits_for_slice) && !until) until = time + kHold;
    if (!until || sitting.waits_for_slice || sitting.outlook.width == 0) continue;
    if (frame.state != lod::State::loading || (time >= *until && !sitting.items.empty())) {
      until.reset();
    } else if (time < *until) {
      next_draw = std::min(next_draw, *until);
    }
  }
  return {.state = state_of(frame.state),
          .failure = frame.failure,
          .resident_bytes = frame.resident_bytes,
          .wanted_bytes = frame.wanted_bytes,
          .loads = frame.loads,
          .next_draw = next_draw};
}

bool Studio::ready(Seat seat) const {
  return !seats_[seat]->held_until;
}

std::uint64_t Studio::elements(Seat seat) const {
  std::uint64_t total = 0;
  for (const DrawItem& item : seats_[seat]->items) total += item.buffer->count;
  return total;
}

bool Studio::draw(Seat seat, int width, int height, std::span<std::uint8_t> pixels) {
  Sitting& sitting = *seats_[seat];
  sitting.changed = false;
  if (blank_) {
    const Color color = options_.background.value_or(Color{});
    for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = color[i % 3];
    return true;
  }
  Camera camera = sitting.camera;
  camera.width = width;
  camera.height = height;
  try {
    stage_->draw(camera, sitting.position, sitting.items, pixels,
                 double(height) / sitting.camera.height);
  } catch (const DeviceFault& fault) {
    note(fault);
  }
  if (!fault_ && at_rest_) faults_ = 0;
  return !fault_;
}

std::vector<LayerReadout> Studio::readouts(Seat seat) const {
  const Sitting& sitting = *seats_[seat];
  std::vector<LayerReadout> readouts(scene_.data().source_count());
  if (blank_ || sitting.waits_for_slice) return readouts;
  const auto sources = stage_->sources();
  for (std::uint32_t layer = 0; layer < sources.size(); ++layer) {
    LayerReadout& readout = readouts[sources[layer]];
    if (!readout.text.empty() && !readout.off_screen) continue;
    if (std::string text = stage_->stream().readout(layer, seat); !text.empty())
      readout.text = std::move(text);
    readout.off_screen = readout.text.ends_with("(off-screen)");
  }
  for (std::size_t i = 0; i < sitting.items.size(); ++i) {
    LayerReadout& readout = readouts[sources[sitting.items[i].layer]];
    const std::uint32_t level = sitting.sources[i].level + 1;
    readout.coarsest = readout.coarsest == 0 ? level : std::min(readout.coarsest, level);
    readout.finest = std::max(readout.finest, level);
  }
  return readouts;
}

std::optional<Picked> Studio::pick(Seat seat, double x, double y) {
  // A corner farther than this from the pixel is not what was pointed at.
  constexpr double kSnapPixels = 16;
  const Sitting& sitting = *seats_[seat];
  const Camera& camera = sitting.camera;
  std::optional<Hit> hit;
  try {
    hit = hit_at(x, y, camera, stage_->look_at(sitting.position), sitting.items);
  } catch (const DeviceFault& fault) {
    note(fault);
  }
  if (!hit) return std::nullopt;
  const DrawItem& item = sitting.items[hit->item];
  Picked picked{.source = stage_->sources()[item.layer]};
  glm::dvec3 place = hit->place;
  if (item.layer < stage_->styling().layers.size()) {
    auto element = element_near(*stage_->styling().layers[item.layer],
                                sitting.sources[hit->item].node, hit->corner);
    if (element) {
      const double depth = camera.orthographic() ? 1 : glm::dot(place - camera.eye, camera.forward);
      const bool extends =
          item.buffer->kind == ElementKind::lines || item.buffer->kind == ElementKind::mesh;
      if (!extends ||
          glm::distance(element->place, place) * camera.focal_length() < kSnapPixels * depth) {
        place = element->place;
      }
      picked.values = std::move(element->values);
    }
  }
  picked.position = to_vector(place / stage_->layout().stretch);
  return picked;
}

}  // namespace lodestream::engine
