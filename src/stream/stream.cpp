#include "stream/stream.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/fail.hpp"

namespace lodestream::stream {
namespace {

// The monitor is asked this often while loads are awaited.
constexpr double kLongestSleep = 0.1;

lod::Key key_of(std::uint32_t layer, std::uint32_t node) {
  return lod::Key{layer} << 32 | node;
}
std::uint32_t layer_of(lod::Key key) {
  return static_cast<std::uint32_t>(key >> 32);
}
std::uint32_t node_of(lod::Key key) {
  return static_cast<std::uint32_t>(key);
}

lod::View view_of(const Camera& camera) {
  return {.camera = {.eye = to_vector(camera.eye),
                     .forward = to_vector(camera.forward),
                     .up = to_vector(camera.up),
                     .fov_y = camera.fov_y,
                     .near_plane = camera.near_plane,
                     .width = static_cast<std::uint32_t>(camera.width),
                     .height = static_cast<std::uint32_t>(camera.height)}};
}

}  // namespace

Stream::Stream(std::vector<std::shared_ptr<const StyledLayer>> layers, const Settings& settings)
    : layers_(std::move(layers)),
      nodes_supplied_(layers_.size(), 1),
      pool_(settings.budget),
      registry_(pool_, lod::Mode::capture, settings.policy),
      loader_(settings.loader_threads) {
  for (std::uint32_t i = 0; i < layers_.size(); ++i) {
    const std::uint32_t levels = layers_[i]->layer->manifest().levels;
    const lod::NodeId root = registry_.add_tree(describe(i, 0), levels);
    if (settings.level) registry_.lock(root, std::min(*settings.level, levels - 1));
  }
  if (registry_.least_budget() > settings.budget) {
    fail(
        "a budget of {} bytes is too small for even the coarsest picture of this scene; pass "
        "--budget {} or more",
        settings.budget, format_bytes(registry_.least_budget()));
  }
}

lod::TreeNode Stream::describe(std::uint32_t layer, std::uint32_t node) const {
  const StyledLayer& style = *layers_[layer];
  const store::Node row = style.layer->node(node);
  const Schema& schema = style.layer->schema();
  const Box clipped = style.clipped_box(row);
  const Box source = clipped.empty() ? row.bounds.mapped(schema.scale, schema.origin) : clipped;
  const Box world = source.mapped(style.stretch);
  return {.key = key_of(layer, node),
          .box = {to_vector(world.min), to_vector(world.max)},
          .error = row.error * style.error_scale,
          .bytes = style.bytes_for(row),
          .count = row.count,
          .has_children = row.child_count > 0 && !clipped.empty()};
}

void Stream::supply(std::span<const lod::Expansion> expansions) {
  std::vector<lod::TreeNode> children;
  for (const lod::Expansion& expansion : expansions) {
    const std::uint32_t index = layer_of(expansion.key);
    const store::Layer& layer = *layers_[index]->layer;
    const store::Node parent = layer.node(node_of(expansion.key));
    nodes_supplied_[index] += parent.child_count;
    if (nodes_supplied_[index] > layer.manifest().node_count) {
      zarr::fail_damaged(layer.location(), "its nodes share children");
    }
    children.clear();
    for (std::uint32_t i = 0; i < parent.child_count; ++i) {
      children.push_back(describe(index, parent.first_child + i));
    }
    registry_.add_children(expansion.node, children);
  }
}

void Stream::advance(double time, const Camera& camera, std::span<const Camera> upcoming) {
  const double start = seconds_now();
  const lod::View view = view_of(camera);
  std::vector<lod::View> later(upcoming.size());
  std::ranges::transform(upcoming, later.begin(), view_of);
  const lod::Frame frame{.time = time, .views = {&view, 1}, .upcoming = later};
  for (auto missing = registry_.advance(frame); !missing.empty();
       missing = registry_.advance(frame)) {
    supply(missing);
  }
  select_seconds_ = seconds_now() - start;
}

void Stream::report(std::vector<Loader::Result> results) {
  for (Loader::Result& result : results) {
    if (result.points) {
      buffers_[result.load.key] = std::move(*result.points);
      registry_.commit(result.load.id);
    } else if (result.error) {
      registry_.fail(result.load.id, std::move(*result.error));
    } else {
      registry_.abandon(result.load.id);
    }
  }
}

// Buffers are freed before any load starts, so memory never passes what the pool counts.
void Stream::act_on(const lod::Plan& plan, SettledFrame& frame) {
  peak_bytes_ = std::max(peak_bytes_, pool_.resident());
  for (const lod::Key key : plan.release) frame.evictions += buffers_.erase(key);
  for (const lod::LoadId load : plan.cancel) loader_.cancel(load);
  for (const lod::Load& load : plan.load) {
    const auto& style = layers_[layer_of(load.key)];
    loader_.request({load, style, style->layer->node(node_of(load.key))});
  }
  frame.loads += plan.load.size();
  supply(plan.expand);
}

void Stream::fail_frame(const lod::Failure& failure) const {
  if (failure.cause != lod::Failure::Cause::stall) throw Error(failure.reason);
  const store::Layer& layer = *layers_[layer_of(failure.key)]->layer;
  fail("{}: the chunks of slot {} have not arrived after a minute; check the storage",
       layer.location(), layer.node(node_of(failure.key)).slot);
}

SettledFrame Stream::settle(const Monitor& monitor) {
  SettledFrame frame;
  frame.select_seconds = select_seconds_;
  for (double patience = 0;;) {
    monitor.throw_if_cancelled();
    report(loader_.take_results(std::chrono::duration<double>(patience)));
    const double now = seconds_now();
    const lod::Plan& plan = registry_.poll(now);
    frame.select_seconds += seconds_now() - now;
    act_on(plan, frame);
    if (plan.failure) fail_frame(*plan.failure);
    if (plan.state == lod::State::loading) {
      patience = std::min(plan.next_evaluation - now, kLongestSleep);
      continue;
    }
    for (const lod::Draw& draw : plan.draw.front()) {
      if (draw.on_screen) frame.items.push_back({&buffers_.at(draw.key), draw.start, draw.weight});
    }
    frame.budget_limited = plan.state == lod::State::budget_limited;
    frame.resident_bytes = pool_.resident();
    frame.wanted_bytes = plan.wanted_bytes;
    frame.ample_bytes = plan.ample_bytes;
    return frame;
  }
}

}  // namespace lodestream::stream
