// Drives the real registry through random sessions and films, and checks its promises on every
// frame.
//
//     lod_simulator [FRAMES [FIRST_SEED]]
//
// Each seed is one self-contained run, so a failure is replayed with `lod_simulator 1 SEED`.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "lod/simulator/host.hpp"

namespace lodestream::lod::simulator {
namespace {

constexpr Seconds kFrameTime = 1.0 / 60;

/// Someone at the controls of one view: drifts, turns, jumps and changes slices.
class Pilot {
 public:
  explicit Pilot(Dice& dice) { jump(dice); }

  void step(Dice& dice, std::span<Thing* const> layers) {
    if (dice.chance(0.02)) jump(dice);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      camera_.eye[axis] += velocity_[axis];
      camera_.forward[axis] += turn_[axis];
    }
    camera_.half_height *= 1 + velocity_[0] / 10;
    if (!dice.chance(0.05)) return;
    slices_.clear();
    for (const Thing* layer : layers) {
      if (layer->kind == Thing::Kind::slices) slices_.push_back({layer->id, dice.below(3)});
    }
  }
  /// Turns by less than a pixel, to one side for a `sign` of 1 and back for -1.
  void shake(double sign) {
    const double length = std::hypot(camera_.forward[0], camera_.forward[1], camera_.forward[2]);
    if (camera_.projection == Projection::perspective) {
      camera_.forward[1] += sign * 0.001 * length;
    } else {
      camera_.eye[1] += sign * 0.003 * camera_.half_height;
    }
  }
  [[nodiscard]] View view() const { return {camera_, slices_}; }

 private:
  void jump(Dice& dice) {
    const double reach = World::kRadius * std::exp(dice.between(-1, 2.5));
    const double speed = dice.chance(0.2) ? 0 : reach * dice.between(0, 0.03);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      camera_.eye[axis] = dice.between(-reach, reach);
      camera_.forward[axis] = dice.between(-World::kRadius, World::kRadius) - camera_.eye[axis];
      velocity_[axis] = dice.between(-speed, speed);
      turn_[axis] = dice.between(-speed, speed);
    }
    camera_.projection = dice.chance(0.15) ? Projection::orthographic : Projection::perspective;
    camera_.half_height = reach / 2;
  }

  Camera camera_{.fov_y = 0.8, .width = 640, .height = 480};
  Vec3 velocity_{}, turn_{};
  std::vector<SliceChoice> slices_;
};

using Picture = std::vector<std::tuple<std::size_t, Key, float, float>>;

Picture picture_of(const Plan& plan, bool only_on_screen = false) {
  Picture picture;
  for (std::size_t view = 0; view < plan.draw.size(); ++view) {
    for (const Draw& draw : plan.draw[view]) {
      if (only_on_screen && !draw.on_screen) continue;
      picture.emplace_back(view, draw.key, draw.start, draw.weight);
    }
  }
  return picture;
}

Settings random_settings(Dice& dice) {
  return {.detail = std::exp(dice.between(-1, 1)),
          .finest = dice.chance(0.1),
          .margin_px = dice.chance(0.5) ? 0 : dice.between(0, 60),
          .dissolve = dice.chance(0.1) ? 0 : 0.25,
          .headroom = dice.chance(0.3) ? 0 : 0.1,
          .max_loads = 1 + dice.below(40)};
}

Bytes random_budget(Dice& dice, const World& world, const Registry& registry) {
  if (dice.chance(0.1)) return registry.least_budget();
  const double share = std::exp(dice.between(-4, 0.5));
  return registry.least_budget() +
         static_cast<Bytes>(share * static_cast<double>(world.total_bytes()));
}

/// Some node that the host may hide or lock.
Thing& random_node(Dice& dice, std::span<Thing* const> layers) {
  Thing* thing = layers[dice.below(layers.size())];
  while (thing->kind != Thing::Kind::tree && thing->kind != Thing::Kind::slices) {
    const Choice& level = thing->levels[dice.below(thing->levels.size())];
    if (level.parts.empty() || dice.chance(0.6)) break;
    thing = level.parts[dice.below(level.parts.size())];
  }
  return *thing;
}

void hide_or_lock(Dice& dice, Registry& registry, std::span<Thing* const> layers) {
  if (dice.chance(0.01)) {
    Thing& thing = random_node(dice, layers);
    thing.hidden = dice.chance(0.3);
    registry.set_hidden(thing.id, thing.hidden);
  }
  if (dice.chance(0.01)) {
    const NodeId node = random_node(dice, layers).id;
    registry.lock(node, dice.chance(0.4) ? std::optional(dice.below(6)) : std::nullopt);
  }
}

/// A viewer: spells of random input, each followed by a rest.
class Session {
 public:
  explicit Session(std::uint64_t seed) : dice_(seed), world_(seed + 1) {
    registry_.set_settings(random_settings(dice_));
    for (std::uint32_t i = dice_.below(3); i < 3; ++i) pilots_.emplace_back(dice_);
    if (dice_.chance(0.5)) pilots_.resize(1, pilots_[0]);
    for (std::uint32_t i = dice_.below(4); i < 4; ++i) add_layer();
    pool_.set_budget(random_budget(dice_, world_, registry_));
    if (seed % 2 == 1) pool_.set_slack(pool_.budget() / 8);
    if (dice_.chance(0.7)) version_ = 0;
    prefetches_ = dice_.chance(0.5);
  }

  std::uint64_t run() {
    for (int spell = 0; spell < 3; ++spell) {
      host_.weather = {.latency = dice_.chance(0.2) ? 0 : std::exp(dice_.between(-4, 0)),
                       .failures = dice_.chance(0.5) ? 0 : dice_.between(0, 0.3),
                       .archive_faults = dice_.chance(0.8) ? 0 : 0.02};
      for (std::uint32_t frame = dice_.below(250); frame < 250; ++frame) {
        meddle();
        evaluate(now_ + kFrameTime);
      }
      come_to_rest();
    }
    shake();
    return frames_;
  }

 private:
  void add_layer() {
    layers_.push_back(&world_.add_layer(registry_));
    probes_.emplace_back(pilots_.size(), Probes(*layers_.back(), dice_));
  }

  void meddle() {
    for (Pilot& pilot : pilots_) pilot.step(dice_, layers_);
    hide_or_lock(dice_, registry_, layers_);
    if (dice_.chance(0.01)) scrubbing_ = !scrubbing_;
    if (version_ && dice_.chance(scrubbing_ ? 0.3 : 0.005)) ++*version_;
    if (dice_.chance(0.01)) pool_.set_budget(random_budget(dice_, world_, registry_));
    if (dice_.chance(0.001)) pool_.set_budget(dice_.below(registry_.least_budget() + 1));
    if (dice_.chance(0.003)) registry_.set_settings(random_settings(dice_));
    if (dice_.chance(0.003)) registry_.retry(random_node(dice_, layers_).id, dice_.below(3));
    if (dice_.chance(0.003)) registry_.move(random_node(dice_, layers_).id, kIdentity);
    if (dice_.chance(0.003)) add_layer();
    if (dice_.chance(0.003) && layers_.size() > 1) {
      registry_.remove(layers_.front()->id);
      layers_.erase(layers_.begin());
      probes_.erase(probes_.begin());
    }
  }

  const Plan& evaluate(Seconds now) {
    ++frames_;
    now_ = now;
    host_.report(now);
    std::vector<View> views;
    views.reserve(pilots_.size());
    for (const Pilot& pilot : pilots_) views.push_back(pilot.view());
    View ahead = views[0];
    ahead.camera.eye[0] += 3;
    const Plan& plan = registry_.evaluate({.time = now,
                                           .views = views,
                                           .upcoming = {&ahead, prefetches_ ? 1U : 0U},
                                           .version = version_});
    host_.carry_out(plan, now);
    for (auto& layer : probes_) {
      for (std::size_t i = 0; i < views.size(); ++i) layer[i].check(plan, i, views[i], host_);
    }
    supplied_ = !plan.expand.empty();
    for (const Expansion& expansion : plan.expand) {
      if (dice_.chance(0.7)) world_.supply(registry_, expansion);
    }
    return plan;
  }

  /// Evaluates only when the plan or a load asks for it, and then shows that more changes nothing.
  void come_to_rest() {
    host_.weather.failures = 0;
    const Plan* plan = &evaluate(now_ + kFrameTime);
    for (int frame = 0;; ++frame) {
      expect(frame < 5000, "it comes to rest");
      bool prodded = supplied_;
      for (const Failure& failure : registry_.failures()) {
        if (failure.cause != Failure::Cause::archive) continue;
        prodded |= registry_.retry(failure.node, failure.level);
      }
      const Seconds wake = prodded ? now_ : std::min(plan->next_evaluation, host_.next_report());
      if (wake == kInfinity) break;
      plan = &evaluate(std::max(wake, now_ + kFrameTime));
    }
    const bool starved = plan->failure && plan->failure->cause == Failure::Cause::budget;
    expect(starved ? pool_.budget() < registry_.least_budget() : registry_.quiescent(),
           "its own wake-ups bring it to quiescence");
    check_picture_at_rest(*plan);
    const Picture at_rest = picture_of(*plan);
    for (const Seconds pause : {kFrameTime, 0.3, 40.0}) {
      plan = &evaluate(now_ + pause);
      expect(plan->load.empty() && plan->release.empty() && picture_of(*plan) == at_rest,
             "it comes to rest, and stays there");
    }
  }

  /// Once both ends of a shake have been seen, they show the same levels.
  void shake() {
    std::array<Picture, 2> ends;
    for (std::size_t swing = 0; swing < 6; ++swing) {
      pilots_[0].shake(swing % 2 == 0 ? 1 : -1);
      come_to_rest();
      ends[swing % 2] = picture_of(evaluate(now_), true);
      std::ranges::sort(ends[swing % 2]);
    }
    expect(ends[0] == ends[1], "a shake flips nothing back and forth");
  }

  void check_picture_at_rest(const Plan& plan) const {
    for (const auto& layer : probes_) {
      expect(std::ranges::all_of(layer, &Probes::all_covered), "at rest all in view is drawn");
    }
    for (const auto& draws : plan.draw) {
      for (const Draw& draw : draws) expect(draw.weight == 1, "at rest no dissolve runs");
    }
    expect(plan.state == State::failed ||
               (plan.state == State::settled) == (plan.wanted_bytes <= pool_.budget()),
           "the picks stand if they fit");
  }

  Dice dice_;
  World world_;
  CountingPool pool_{0, dice_.chance(0.5)};
  Registry registry_{pool_};
  Host host_{world_, registry_, pool_, dice_.below(1U << 30)};
  std::vector<Pilot> pilots_;
  std::vector<Thing*> layers_;
  std::vector<std::vector<Probes>> probes_;  // By layer and view.
  std::optional<std::uint64_t> version_;
  bool scrubbing_ = false, prefetches_ = false, supplied_ = false;
  Seconds now_ = 0;
  std::uint64_t frames_ = 0;
};

/// All that may differ between two takes of a film without changing a frame.
struct Take {
  Weather weather;
  bool whole_index = false;
  bool prefetches = false;
  std::size_t first_frame = 0;
};

constexpr std::size_t kFilmFrames = 60;

/// Polls until the frame is quiescent.
const Plan& await(Registry& registry, World& world, Host& host, Seconds& wall) {
  for (int polls = 0;; ++polls) {
    expect(polls < 20'000, "a capture's frame is finished");
    host.report(wall);
    const Plan& plan = registry.poll(wall);
    host.carry_out(plan, wall);
    for (const Expansion& expansion : plan.expand) world.supply(registry, expansion);
    expect(!plan.failure || plan.failure->cause != Failure::Cause::stall,
           "a capture's frame is finished without stalling");
    expect(plan.state != State::failed, "a capture survives two failures of a load");
    if (plan.state != State::loading) return plan;
    wall = std::min(plan.next_evaluation, host.next_report());
  }
}

std::vector<Picture> film(std::uint64_t seed, const Take& take) {
  Dice dice(seed);
  World world(seed + 1);
  CountingPool pool(0);
  Registry registry(pool, Mode::capture, random_settings(dice));
  Host host(world, registry, pool, seed);
  host.weather = take.weather;
  std::vector<Thing*> layers;
  std::vector<Probes> probes;
  for (std::uint32_t i = dice.below(3); i < 3; ++i) {
    probes.emplace_back(*layers.emplace_back(&world.add_layer(registry)), dice);
    if (take.whole_index) world.supply_all(registry, *layers.back());
  }
  pool.set_budget(random_budget(dice, world, registry));
  if (seed % 2 == 0) pool.set_slack(pool.budget() / 8);
  std::vector<Pilot> path(1, Pilot(dice));
  while (path.size() < kFilmFrames + 5) path.emplace_back(path.back()).step(dice, layers);

  std::vector<Picture> pictures;
  std::uint64_t version = 0;
  Seconds wall = 0;
  for (std::size_t number = 0; number < kFilmFrames; ++number) {
    hide_or_lock(dice, registry, layers);
    version += dice.chance(0.05) ? 1 : 0;
    const std::array views{path[number].view(), path[number + 1].view(), path[number + 5].view()};
    const Frame frame{.time = static_cast<double>(number) / 30,
                      .views = std::span(views).first(1),
                      .upcoming = std::span(views).last(take.prefetches ? 2 : 0),
                      .version = version};
    for (auto lacks = registry.advance(frame); !lacks.empty(); lacks = registry.advance(frame)) {
      for (const Expansion& expansion : lacks) world.supply(registry, expansion);
    }
    if (number < take.first_frame) continue;
    const Plan& plan = await(registry, world, host, wall);
    for (const Draw& draw : plan.draw[0]) {
      expect(host.finished(draw.key, version), "an unsettled frame is never exported");
    }
    for (Probes& layer : probes) {
      layer.check(plan, 0, views[0], host);
      expect(layer.all_covered(), "a capture draws all that is in view");
    }
    pictures.push_back(picture_of(plan));
  }
  return pictures;
}

std::uint64_t compare_takes(std::uint64_t seed) {
  const auto plain = film(seed, {.weather = {}, .whole_index = true});
  const auto stormy = film(
      seed, {.weather = {.latency = 0.3, .failures = 0.2, .most_failures = 2}, .prefetches = true});
  expect(plain == stormy, "a film does not depend on loading");
  const auto range = film(seed, {.weather = {}, .first_frame = kFilmFrames / 2});
  expect(std::ranges::equal(range, std::span(plain).subspan(kFilmFrames / 2)),
         "a range equals the same frames of the whole film");
  return plain.size() + stormy.size() + range.size();
}

}  // namespace
}  // namespace lodestream::lod::simulator

int main(int argc, char** argv) {
  namespace simulator = lodestream::lod::simulator;
  const std::uint64_t wanted = argc > 1 ? std::stoull(argv[1]) : 100'000;
  const std::uint64_t first_seed = argc > 2 ? std::stoull(argv[2]) : 1;
  std::uint64_t frames = 0;
  std::uint64_t seed = first_seed;
  try {
    for (; frames < wanted; ++seed) {
      frames += simulator::Session(seed).run();
      frames += simulator::compare_takes(seed);
    }
  } catch (const simulator::Violation& violation) {
    std::printf("broken: %s (seed %s)\n", violation.what(), std::to_string(seed).c_str());
    return EXIT_FAILURE;
  }
  std::printf("%s frames from %s seeds kept every promise\n", std::to_string(frames).c_str(),
              std::to_string(seed - first_seed).c_str());
}
