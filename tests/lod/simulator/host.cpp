#include "lod/simulator/host.hpp"

#include <algorithm>
#include <cmath>

namespace lodestream::lod::simulator {
namespace {

double dot(const Vec3& a, const Vec3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// Within the cone or cylinder that the frustum encloses, the viewport being wider than high.
bool sees(const Camera& camera, const Vec3& point) {
  const Vec3 to{point[0] - camera.eye[0], point[1] - camera.eye[1], point[2] - camera.eye[2]};
  const double depth = dot(to, camera.forward) / std::sqrt(dot(camera.forward, camera.forward));
  const double radius = camera.projection == Projection::perspective
                            ? depth * std::tan(camera.fov_y / 2)
                            : camera.half_height;
  return depth > camera.near_plane && dot(to, to) - depth * depth < radius * radius;
}

bool contains(const Box& box, const Vec3& point) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (point[axis] < box.min[axis] || point[axis] >= box.max[axis]) return false;
  }
  return true;
}

/// Calls `visit` for all things that stand for `point`.
void descend(const Thing& thing, const Vec3& point, const auto& visit) {
  if (!contains(thing.box, point)) return;
  visit(thing);
  for (const Choice& level : thing.levels) {
    for (const Thing* part : level.parts) descend(*part, point, visit);
  }
}

bool has_fallback(const Thing& thing, const Host& host) {
  const auto is_in = [&](const Choice& level) {
    return level.key != 0 ? host.ready(level.key)
                          : std::ranges::all_of(level.parts, [&](const Thing* part) {
                              return has_fallback(*part, host);
                            });
  };
  return thing.kind == Thing::Kind::slices ? std::ranges::all_of(thing.levels, is_in)
                                           : is_in(thing.levels[thing.eager]);
}

bool on_empty_slice(const Thing& layer, const View& view) {
  if (layer.kind != Thing::Kind::slices) return false;
  const auto choice = std::ranges::find(view.slices, layer.id, &SliceChoice::layer);
  return layer.levels[choice == view.slices.end() ? 0 : choice->slice].parts.empty();
}

}  // namespace

void Host::check_budget() const {
  Bytes leaving = 0;
  for (const Job& job : jobs_) leaving += job.cancelled ? job.load.bytes : 0;
  expect(held_ <= pool_.resident(), "the pool counts all that the host holds");
  // After a cut, cancelled loads keep their bytes until they have ended.
  expect(pool_.resident() <= pool_.budget() + leaving, "the budget holds");
}

void Host::carry_out(const Plan& plan, Seconds now) {
  pieces_.resize(world_.key_count());
  for (const Key key : plan.release) {
    expect(pieces_[key].reserved && !pieces_[key].loading, "only idle reservations are released");
    pieces_[key] = {.failures = pieces_[key].failures};
    held_ -= world_.geometry(key).bytes;
  }
  for (const LoadId id : plan.cancel) {
    const auto job = std::ranges::find(jobs_, id, [](const Job& each) { return each.load.id; });
    if (job == jobs_.end()) continue;  // Ordered by a removal, and reported before this plan.
    expect(!job->cancelled, "a load is cancelled once");
    job->cancelled = true;
    if (dice_.chance(0.5)) job->ends = now;
  }
  for (const Load& load : plan.load) {
    expect(load.key != 0, "an empty slice is never loaded");
    Piece& piece = pieces_[load.key];
    expect(!piece.loading, "nothing is loaded twice at once");
    expect(load.increment == 0 ||
               (load.increment == piece.increments && load.version == piece.version),
           "increments follow one another");
    held_ += piece.reserved ? 0 : load.bytes;
    piece.reserved = piece.loading = true;
    jobs_.push_back({load, now + dice_.between(0, weather.latency)});
  }
  if (!plan.skipped) check_budget();
  if (!plan.load.empty() && held_ > pool_.budget()) {
    for (const Load& load : plan.load) {
      expect(ready(load.key) || load.bytes == 0, "the budget holds, so no new load starts");
    }
  }
  for (const auto& draws : plan.draw) {
    for (const Draw& draw : draws) {
      expect(std::ranges::count(plan.release, draw.key) == 0, "nothing shown is released");
      expect(ready(draw.key), "nothing unready is shown");
    }
  }
}

void Host::finish(const Job& job) {
  Piece& piece = pieces_[job.load.key];
  piece.loading = false;
  if (job.cancelled && dice_.chance(0.7)) return registry_.abandon(job.load.id);
  if (piece.failures < weather.most_failures && dice_.chance(weather.failures)) {
    ++piece.failures;
    const bool archive = dice_.chance(weather.archive_faults);
    return registry_.fail(job.load.id, "simulated", archive ? Fault::archive : Fault::chunk);
  }
  const Geometry& geometry = world_.geometry(job.load.key);
  piece.ready = true;
  piece.failures = 0;
  piece.version = job.load.version;
  piece.increments = job.load.increment + 1;
  const bool empty_slice = (job.load.key + job.load.version) % 23 == 0;
  registry_.commit(
      job.load.id,
      {.count = empty_slice ? 0 : geometry.count * piece.increments / geometry.increments,
       .complete = piece.increments == geometry.increments,
       .energy = static_cast<float>(piece.increments) / static_cast<float>(geometry.increments)});
}

void Host::report(Seconds now) {
  std::erase_if(jobs_, [&](const Job& job) {
    if (job.ends <= now) finish(job);
    return job.ends <= now;
  });
}

Seconds Host::next_report() const {
  Seconds next = kInfinity;
  for (const Job& job : jobs_) next = std::min(next, job.ends);
  return next;
}

bool Host::finished(Key key, std::uint64_t version) const {
  const Geometry& geometry = world_.geometry(key);
  return ready(key) && pieces_[key].increments == geometry.increments &&
         (geometry.owner->kind == Thing::Kind::tree || pieces_[key].version == version);
}

Probes::Probes(const Thing& layer, Dice& dice) : layer_(&layer), probes_(8) {
  for (Probe& probe : probes_) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      probe.at[axis] = dice.between(layer.box.min[axis], layer.box.max[axis]);
    }
  }
}

void Probes::check(const Plan& plan, std::size_t number, const View& view, const Host& host) {
  const std::span<const Draw> draws = plan.draw[number];
  const bool empty = on_empty_slice(*layer_, view);
  const bool starved = plan.failure && plan.failure->cause == Failure::Cause::budget;
  std::vector<std::pair<float, float>> shares;
  for (Probe& probe : probes_) {
    const bool was_covered = probe.covered;
    probe.covered = false;
    probe.expected = !starved && sees(view.camera, probe.at);
    if (!probe.expected) continue;
    bool excused = false;
    shares.clear();
    descend(*layer_, probe.at, [&](const Thing& thing) {
      probe.expected &= !thing.hidden;
      for (const Choice& level : thing.levels) {
        const auto draw = std::ranges::find(draws, level.key, &Draw::key);
        if (draw == draws.end()) continue;
        expect(draw->on_screen, "what is in view is on screen");
        shares.emplace_back(draw->start, draw->weight);
        // A capture may stand the eager level in for both partners of a dissolve.
        for (const Draw& again : std::span(draw + 1, draws.end())) {
          if (again.key == level.key) shares.emplace_back(again.start, again.weight);
        }
      }
    });
    expect(!empty || shares.empty(), "an empty slice shows at once");
    probe.expected &= !empty;
    std::ranges::sort(shares);
    float reached = 0;
    float total = 0;
    for (const auto& [start, weight] : shares) {
      expect(start >= reached, "alternatives never overlap");
      reached = start + weight;
      total += weight;
    }
    probe.covered = probe.expected && total == 1;
    if (probe.covered || !was_covered || !probe.expected) continue;
    // The budget outranks this promise, where a group has no fallback to drop to.
    descend(*layer_, probe.at, [&](const Thing& thing) {
      const auto is_shown = [&](const Choice& level) {
        return std::ranges::count(plan.release, level.key) > 0 || level.key == 0;
      };
      excused |= plan.dissolves_cut > 0 && thing.levels.size() > 1 && !has_fallback(thing, host) &&
                 (std::ranges::any_of(thing.levels, is_shown) || !plan.cancel.empty());
    });
    expect(excused, "no drawn region goes empty");
  }
}

bool Probes::all_covered() const {
  return std::ranges::all_of(probes_, [](const Probe& p) { return p.covered || !p.expected; });
}

}  // namespace lodestream::lod::simulator
