#include "stream/stream.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/fail.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::stream {
namespace {

// The monitor is asked this often while loads are awaited.
constexpr double kLongestSleep = 0.1;

// Keys of this layer are those of lanes that show nothing.
constexpr std::uint32_t kNoLayer = ~std::uint32_t{0};
// Marks a job that reads a page of the index, for which the policy has no load.
constexpr lod::LoadId kIndexJob{~std::uint64_t{0}};

// With one of so many parts of the budget free, a device seldom has to move buffers.
constexpr std::uint64_t kPartsForSlack = 32;

// The policy takes ten times as much.
constexpr double kFarthest = 1e49;

bool is_within_reach(const glm::dvec3& point) {
  return glm::all(glm::lessThanEqual(glm::abs(point), glm::dvec3(kFarthest)));
}

lod::Camera camera_of(const Shot& shot) {
  // A camera that frames the scene goes by its sample, which nothing else has bounded.
  if (!is_within_reach(shot.camera.eye)) {
    fail("the scene lies too far out to be framed; check its transforms, or validate its stores");
  }
  const Camera& camera = shot.camera;
  lod::Camera seen{.eye = to_vector(camera.eye),
                   .forward = to_vector(camera.forward),
                   .up = to_vector(camera.up),
                   .fov_y = camera.fov_y,
                   .near_plane = camera.near_plane,
                   .width = static_cast<std::uint32_t>(camera.width),
                   .height = static_cast<std::uint32_t>(camera.height)};
  if (camera.orthographic()) {
    seen.projection = lod::Projection::orthographic;
    seen.half_height = camera.half_height;
    seen.near_plane = shot.depths.low;
    seen.far_plane = shot.depths.high;
  }
  return seen;
}

// A thread that waits for a server takes no core.
unsigned threads_for(std::span<const std::shared_ptr<const StyledLayer>> layers,
                     const Settings& settings) {
  unsigned threads = settings.loader_threads;
  for (const auto& style : layers) threads = std::max(threads, style->layer->useful_loads());
  for (const auto& feed : settings.feeds) threads = std::max(threads, feed->useful_loads());
  return threads;
}

}  // namespace

std::uint64_t StreamFrame::elements() const {
  std::uint64_t total = 0;
  for (const DrawItem& item : items) total += item.buffer->count;
  return total;
}

Stream::Stream(std::vector<std::shared_ptr<const StyledLayer>> layers, std::span<const Lane> lanes,
               const Settings& settings)
    : layers_(std::move(layers)),
      nodes_supplied_(layers_.size()),
      mode_(settings.mode),
      memory_(settings.memory),
      pool_(settings.budget),
      policy_(settings.policy),
      registry_(pool_, settings.mode, settings.policy),
      roots_(layers_.size()),
      feeds_(settings.feeds, layers_.size(), settings.mode),
      loader_(threads_for(layers_, settings), settings.on_load) {
  for (const auto& style : layers_) shared_bytes_ += style->shared_bytes;
  std::vector<lod::TreeNode> roots;
  for (std::uint32_t i = 0; i < lanes.size(); ++i) {
    const store::LayerManifest& layer = layers_[lanes[i].layer]->layer->manifest();
    roots.clear();
    for (const std::uint32_t slice : lanes[i].slices)
      roots.push_back(describe(lanes[i].layer, slice));
    nodes_supplied_[lanes[i].layer] += roots.size();
    lod::NodeId node{};
    if (layer.slicing_fields().empty()) {
      node = registry_.add_tree(roots.front(), layer.levels);
    } else {
      roots.push_back({.key = key_of(kNoLayer, i), .box = roots.front().box});
      node = registry_.add_slices(roots, layer.levels);
      switches_.emplace_back(i, node);
    }
    roots_[lanes[i].layer].push_back(node);
  }
  for (const lod::NodeId node : feeds_.enrol(registry_, settings.window_lengths)) {
    roots_.push_back({node});
  }
  set_budget(settings.budget);
}

void Stream::set_budget(std::uint64_t budget) {
  const std::uint64_t least = shared_bytes_ + registry_.least_budget();
  if (least > budget) {
    fail(
        "a budget of {} bytes is too small for even the coarsest picture of this scene; pass "
        "--budget {} or more",
        budget, format_bytes(least));
  }
  pool_.set_budget(budget - shared_bytes_);
  if (memory_ != nullptr) pool_.set_slack(pool_.budget() / kPartsForSlack);
}

void Stream::set_policy(const lod::Settings& policy) {
  registry_.set_settings(policy_ = policy);
}

void Stream::lock(std::uint32_t layer, std::optional<std::uint32_t> level) {
  for (const lod::NodeId root : roots_[layer]) {
    registry_.lock(root, level);
  }
}

// A layer's lanes are one ladder to its user, so the finest of those on screen speaks for it.
std::string Stream::readout(std::uint32_t layer, std::size_t shot) const {
  std::string best;
  const auto rank = [](const std::string& text) {
    return std::tuple(!text.empty() && !text.ends_with(')'), text.size(), text);
  };
  for (const lod::NodeId root : roots_[layer]) {
    const std::string text = registry_.readout(root, static_cast<std::uint32_t>(shot));
    if (rank(text) > rank(best)) best = text;
  }
  return best;
}

Heritage Stream::bequeath() {
  heritage_.resize(layers_.size());
  for (auto& [key, buffer] : buffers_) {
    if (layer_of(key) < layers_.size()) heritage_[layer_of(key)][node_of(key)] = std::move(buffer);
  }
  return std::move(heritage_);
}

// Lets the policy ask, with no limit on loads and no dissolves, until it asks for nothing that is
// at hand. Its other requests are then abandoned, for the next plan to make again.
void Stream::claim_heritage(const lod::Frame& frame) {
  lod::Settings hurried = policy_;
  hurried.dissolve = 0;
  hurried.max_loads = 1U << 16;
  registry_.set_settings(hurried);
  std::vector<lod::LoadId> unmet;
  for (bool more = true; more;) {
    const lod::Plan& plan = registry_.evaluate(frame);
    for (const lod::Key key : plan.release) buffers_.erase(key);
    more = supply(plan.expand);
    for (const lod::Load& load : plan.load) {
      const std::uint32_t layer = layer_of(load.key);
      if (layer >= heritage_.size() || !heritage_[layer].contains(node_of(load.key))) {
        unmet.push_back(load.id);
        continue;
      }
      buffers_[load.key] = std::move(heritage_[layer].extract(node_of(load.key)).mapped());
      registry_.commit(load.id);
      more = true;
    }
  }
  for (const lod::LoadId load : unmet) registry_.abandon(load);
  heritage_.clear();
  registry_.set_settings(policy_);
}

lod::TreeNode Stream::describe(std::uint32_t layer, std::uint32_t node) const {
  const StyledLayer& style = *layers_[layer];
  const store::Node row = style.layer->node(node);
  const Box centres = style.world_box(row);
  const double overhang =
      std::max(style.overhang, style.magnification() * std::max(row.error, row.reach));
  const double error = row.error * style.error_scale * style.magnification();
  if (!is_within_reach(centres.min) || !is_within_reach(centres.max) || centres.empty() ||
      !(overhang <= kFarthest && error <= kFarthest)) {
    fail("{}: reaches too far to be drawn; check its transform and its radii, or validate it",
         style.layer->location());
  }
  return {.key = key_of(layer, node),
          .box = {to_vector(centres.min - overhang), to_vector(centres.max + overhang)},
          .error = error,
          .bytes = style.bytes_for(row),
          .count = row.count,
          .has_children = row.child_count > 0 && !style.clipped_away(row)};
}

// Has a loader read the rows of the children, unless they are at hand. True if it does.
bool Stream::fetch_index(const lod::Expansion& expansion, const store::Node& parent) {
  const auto& layer = layers_[layer_of(expansion.key)]->layer;
  const std::uint32_t last = parent.first_child + parent.child_count - 1;
  if (layer->has_node(parent.first_child) && layer->has_node(last)) return false;
  if (index_failure_.empty() && fetching_index_.insert(expansion.key).second) {
    loader_.request({.id = kIndexJob, .key = expansion.key}, [=](ValueReader&) {
      std::ignore = layer->node(parent.first_child);
      std::ignore = layer->node(last);
      return nullptr;
    });
  }
  return true;
}

// True if it has supplied any.
bool Stream::supply(std::span<const lod::Expansion> expansions) {
  std::vector<lod::TreeNode> children;
  for (const lod::Expansion& expansion : expansions) {
    const std::uint32_t index = layer_of(expansion.key);
    const store::Layer& layer = *layers_[index]->layer;
    const store::Node parent = layer.node(node_of(expansion.key));
    if (mode_ == lod::Mode::viewer && fetch_index(expansion, parent)) continue;
    nodes_supplied_[index] += parent.child_count;
    if (nodes_supplied_[index] > layer.manifest().node_count) {
      zarr::fail_damaged(layer.location(), "its nodes share children");
    }
    children.clear();
    for (std::uint32_t i = 0; i < parent.child_count; ++i) {
      children.push_back(describe(index, parent.first_child + i));
      if (mode_ == lod::Mode::viewer) levels_[children.back().key] = levels_[expansion.key] + 1;
    }
    registry_.add_children(expansion.node, children);
  }
  return !children.empty();
}

lod::Frame Stream::frame_for(double time, std::span<const Shot> shots,
                             std::span<const Shot> upcoming) {
  views_.clear();
  choices_.clear();
  choices_.reserve((shots.size() + upcoming.size()) * switches_.size());  // the views point into it
  const auto add = [&](const Shot& each) {
    if (each.camera.width == 0) return views_.push_back({});
    for (const auto& [lane, node] : switches_) choices_.push_back({node, each.choices[lane]});
    views_.push_back({camera_of(each), std::span(choices_).last(switches_.size())});
  };
  for (const Shot& shot : shots) add(shot);
  for (const Shot& later : upcoming) add(later);
  const auto seen =
      std::ranges::find_if(shots, [](const Shot& shot) { return shot.camera.width > 0; });
  return {.time = time,
          .views = std::span(views_).first(shots.size()),
          .upcoming = std::span(views_).subspan(shots.size()),
          .version = feeds_.move_to(seen != shots.end() ? seen->slice : std::span<const Range>()),
          .playing = !upcoming.empty()};
}

void Stream::take_in_loads() {
  for (Loader::Result& result : loader_.take_results()) {
    if (result.load.id == kIndexJob) {
      fetching_index_.erase(result.load.key);
      if (result.error) index_failure_ = std::move(*result.error);
    } else if (result.buffer) {
      const lod::Key key = arrived_.emplace_back(result.load.key);
      if (!feeds_.serves(key)) buffers_[key] = std::move(*result.buffer);
      registry_.commit(result.load.id, feeds_.serves(key) ? feeds_.take_in(key) : lod::Commit());
    } else if (result.error) {
      registry_.fail(result.load.id, std::move(*result.error));
    } else {
      registry_.abandon(result.load.id);
    }
  }
}

// Of what has arrived, only that which the plan has kept.
void Stream::move_to_device() {
  const auto move = [&](const std::unique_ptr<Buffer>& buffer) {
    if (buffer && !buffer->residence) memory_->move_in(*buffer);
  };
  memory_->set_ceiling(shared_bytes_ + pool_.budget());
  for (const lod::Key key : arrived_) {
    if (const auto held = buffers_.find(key); held != buffers_.end()) move(held->second);
    std::ranges::for_each(feeds_.buffers_of(key), move);
  }
}

// Buffers are freed before any is moved or any load starts, so memory never passes what the pool
// counts. True if the index has grown.
bool Stream::carry_out(const lod::Plan& plan, StreamFrame& frame) {
  peak_bytes_ = std::max(peak_bytes_, shared_bytes_ + pool_.resident());
  for (const lod::Key key : plan.release)
    frame.evictions += feeds_.release(key) ? 1 : buffers_.erase(key);
  for (const lod::LoadId load : plan.cancel) loader_.cancel(load);
  if (memory_ != nullptr) move_to_device();
  arrived_.clear();
  for (const lod::Load& load : plan.load) {
    if (layer_of(load.key) >= layers_.size()) {
      const Loader::Job job = feeds_.serves(load.key) ? feeds_.start(load.key) : nullptr;
      frame.loads += job ? 1 : 0;
      loader_.request(load, job ? job : [](ValueReader&) { return nullptr; });
      continue;
    }
    const auto& style = layers_[layer_of(load.key)];
    loader_.request(load, [style, node = style->layer->node(node_of(load.key)),
                           open_files = style->layer->keep_open()](ValueReader& reader) {
      if (!style->clipped_away(node)) style->layer->prefetch({&node, 1});
      return style->load(node, reader);
    });
    ++frame.loads;
  }
  return supply(plan.expand);
}

void Stream::show(const lod::Plan& plan, StreamFrame& frame) {
  frame.state = plan.state;
  if (plan.failure) frame.failure = describe(*plan.failure);
  for (const auto& draws : plan.draw) {
    for (const lod::Draw& draw : draws) {
      if (feeds_.serves(draw.key)) {
        feeds_.add_items(draw, frame.items);
        if (mode_ == lod::Mode::viewer)
          frame.sources.resize(frame.items.size(), {node_of(draw.key), feeds_.level_of(draw.key)});
        continue;
      }
      const Buffer* buffer = draw.on_screen ? buffers_.at(draw.key).get() : nullptr;
      if (buffer == nullptr) continue;
      frame.items.push_back({buffer, draw.start, draw.weight, layer_of(draw.key)});
      if (mode_ == lod::Mode::viewer)
        frame.sources.push_back({node_of(draw.key), levels_[draw.key]});
    }
    frame.ends.push_back(frame.items.size());
  }
  frame.resident_bytes = shared_bytes_ + pool_.resident();
  frame.wanted_bytes = shared_bytes_ + plan.wanted_bytes;
  frame.ample_bytes = shared_bytes_ + plan.ample_bytes;
  frame.next_evaluation = plan.next_evaluation;
}

std::string Stream::describe(const lod::Failure& failure) const {
  if (failure.cause != lod::Failure::Cause::stall || layer_of(failure.key) == kNoLayer)
    return failure.reason;
  if (feeds_.serves(failure.key))
    return feeds_.name_of(failure.key) +
           ": its chunks have not arrived after a minute; check the storage";
  const store::Layer& layer = *layers_[layer_of(failure.key)]->layer;
  return fmt::format("{}: the chunks of slot {} have not arrived after a minute; check the storage",
                     layer.location(), layer.node(node_of(failure.key)).slot);
}

void Stream::advance(double time, const Shot& shot, std::span<const Shot> upcoming) {
  const double start = seconds_now();
  const lod::Frame frame = frame_for(time, {&shot, 1}, upcoming);
  for (auto missing = registry_.advance(frame); !missing.empty();
       missing = registry_.advance(frame)) {
    supply(missing);
  }
  select_seconds_ = seconds_now() - start;
}

StreamFrame Stream::settle(const Monitor& monitor) {
  const zarr::StopScope scope(monitor);
  StreamFrame frame;
  frame.select_seconds = select_seconds_;
  for (;;) {
    monitor.throw_if_cancelled();
    take_in_loads();
    const double now = seconds_now();
    const lod::Plan& plan = registry_.poll(now);
    frame.select_seconds += seconds_now() - now;
    carry_out(plan, frame);
    show(plan, frame);
    if (frame.state != lod::State::loading) return frame;
    wait(std::min(frame.next_evaluation - now, kLongestSleep));
  }
}

StreamFrame Stream::evaluate(double time, std::span<const Shot> shots,
                             std::span<const Shot> upcoming) {
  StreamFrame frame;
  take_in_loads();
  frame.first = !std::exchange(evaluated_, true);
  if (!heritage_.empty()) claim_heritage(frame_for(time, shots, {}));
  const lod::Frame asked = frame_for(time, shots, upcoming);
  const lod::Plan* plan = &registry_.evaluate(asked);
  bool index_grew = carry_out(*plan, frame);
  // After a cut, the loads that were cancelled before they began give their room back at once.
  if (pool_.resident() > pool_.budget() && wait(0)) {
    take_in_loads();
    plan = &registry_.evaluate(asked);
    index_grew |= carry_out(*plan, frame);
  }
  show(*plan, frame);
  if (index_grew) frame.next_evaluation = time;
  if (!index_failure_.empty()) {  // shown for one frame, and tried again with the next
    frame.state = lod::State::failed;
    frame.failure = std::exchange(index_failure_, {});
    frame.next_evaluation = std::min(frame.next_evaluation, time + 1);
  }
  return frame;
}

}  // namespace lodestream::stream
