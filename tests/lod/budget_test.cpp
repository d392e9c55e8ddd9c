// The pool, the fit, eviction, rest, and several views.

#include "lod/rig.hpp"

namespace lodestream::lod {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr Settings kTight{.dissolve = 0, .headroom = 0};
constexpr Quadtree kPlain{.levels = 8, .side = 1000, .root_error = 10};

/// Looks along the plain from just above it.
Camera grazing(double x = -400, double y = 0) {
  return {.eye = {x, y, 20}, .forward = {1, 0, -0.2}, .up = {0, 0, 1}, .width = 640, .height = 480};
}

struct Plain : Rig {
  explicit Plain(Bytes budget = kPlenty) : Rig(kNoDissolves, budget) {
    add(kPlain);
    camera = grazing();
  }
};

Bytes demand() {
  return Plain().settle().wanted_bytes;
}

TEST(Pool, RefusesToPassTheBudget) {
  CountingPool pool(100);
  EXPECT_TRUE(pool.reserve(1, 60));
  EXPECT_FALSE(pool.reserve(2, 41));
  EXPECT_FALSE(pool.reserve(2, ~Bytes{0}));
  EXPECT_TRUE(pool.reserve(2, 40));
  pool.release(1, 60);
  EXPECT_EQ(pool.resident(), 40);
}

TEST(Pool, CountsIdleBuffersAndDestroysTheLargestFirst) {
  CountingPool pool(100, true);
  for (const Bytes bytes : {20, 50, 30}) ASSERT_TRUE(pool.reserve(0, bytes));
  for (const Bytes bytes : {20, 50, 30}) pool.release(0, bytes);
  EXPECT_EQ(pool.resident(), 100);
  pool.trim(10);
  EXPECT_EQ(pool.resident(), 50);
  EXPECT_TRUE(pool.reserve(0, 30));
  EXPECT_EQ(pool.resident(), 50);
}

TEST(Pool, IsEmptyOnceTheRegistryIsGone) {
  CountingPool pool(kPlenty);
  {
    Registry registry(pool);
    const NodeId removed = registry.add_group(ladder());
    registry.add_group(ladder(10));
    const View view{{.eye = {0, 0, 3}, .width = 10, .height = 10}};
    registry.commit(registry.evaluate({.views = {&view, 1}}).load.back().id);
    registry.remove(removed);
    EXPECT_GT(pool.resident(), 0);
  }
  EXPECT_EQ(pool.resident(), 0);
}

TEST(Budget, ByDefaultIsAQuarterOfMemoryUpToTwoGibibytes) {
  EXPECT_EQ(default_budget(Bytes{4} << 30), Bytes{1} << 30);
  EXPECT_EQ(default_budget(Bytes{64} << 30), Bytes{2} << 30);
}

TEST(Budget, TooSmallForTheCoarsestPictureIsAnErrorThatNamesTheLeast) {
  Rig rig;
  rig.registry.add_group(ladder());
  rig.registry.add_leaf({.key = 10, .bytes = 23});
  rig.settle();
  rig.pool.set_budget(122);
  EXPECT_EQ(rig.step().state, State::failed);
  EXPECT_EQ(rig.plan->failure->cause, Failure::Cause::budget);
  EXPECT_THAT(rig.plan->failure->reason, HasSubstr("123 bytes"));
  EXPECT_LE(rig.pool.resident(), 122);
  rig.pool.set_budget(rig.registry.least_budget());
  EXPECT_EQ(rig.settle().state, State::settled);
  EXPECT_EQ(rig.pool.budget(), 123);
}

TEST(Fit, LetsPicksThatFitStandCountingTheirFallbacks) {
  Rig rig(kNoDissolves, 900);
  rig.registry.add_group(ladder());
  rig.want(3);
  EXPECT_EQ(rig.settle().state, State::settled);
  rig.pool.set_budget(899);
  rig.step();
  EXPECT_LE(rig.pool.resident(), 899);
  EXPECT_EQ(rig.settle().state, State::budget_limited);
  EXPECT_EQ(rig.shown(), Keys{2});
  EXPECT_EQ(rig.plan->wanted_bytes, 900);
  EXPECT_EQ(rig.plan->ample_bytes, 1125);
}

/// Two levels: 100 bytes, then `bytes` once the error of `pixels` is no longer tolerated.
Group upgrade(Key first, double pixels, Bytes bytes) {
  return {.selector = Selector::footprint,
          .levels = {{.leaf = Leaf{first, 100}, .error = pixels / 500, .position_bounds = square()},
                     {.leaf = Leaf{first + 1, bytes}, .position_bounds = square()}}};
}

TEST(Fit, GrantsByErrorPerByteAndStopsAtTheFirstThatDoesNotFit) {
  Rig rig(kTight, 300 + 1000 + 1999);
  rig.zoom(1);
  rig.registry.add_group(upgrade(10, 30, 2000));
  rig.registry.add_group(upgrade(20, 20, 1000));
  const NodeId cheap = rig.registry.add_group(upgrade(30, 2, 500));
  rig.settle();
  EXPECT_EQ(rig.shown(), (Keys{10, 21, 30}));
  rig.registry.lock(cheap, 1);
  rig.pool.set_budget(300 + 1499);
  rig.settle();
  EXPECT_EQ(rig.shown(), (Keys{10, 20, 31}));
}

TEST(Fit, CountsErrorOverThePixelsThatItAffects) {
  Rig rig(kTight, 200 + 4000);
  rig.zoom(1);
  rig.registry.add_group(upgrade(10, 20, 4000));
  Group speck = upgrade(20, 10, 400);
  for (Level& level : speck.levels) level.position_bounds = {{0, 0, 0}, {0.2, 0.2, 0}};
  rig.registry.add_group(speck);
  rig.settle();
  EXPECT_EQ(rig.shown(), (Keys{11, 20}));
}

TEST(Fit, ABoxThatHoldsTheEyeDoesNotTakeTheBudgetFromItsNeighbour) {
  // Two halves of a slope, each a chain of four levels. The eye is just inside the left one's box.
  Rig rig(kTight);
  rig.camera = {.eye = {-0.01, 0, 0.9}, .width = 640, .height = 480};
  for (const Key first : {10, 20}) {
    const double left = first == 10 ? -1 : 0;
    TreeNode node{.key = first,
                  .box = {{left, -1, 0}, {left + 1, 1, 1}},
                  .error = 0.1,
                  .bytes = 100,
                  .has_children = true};
    NodeId parent = rig.registry.add_tree(node, 4);
    while (node.has_children) {
      node.has_children = ++node.key < first + 3;
      node.error /= 2;
      parent = rig.registry.add_children(parent, {&node, 1}).front();
    }
  }
  for (const Key depth : {1, 2}) {
    rig.pool.set_budget(200 + 200 * depth);
    rig.settle();
    EXPECT_EQ(rig.shown(), (Keys{10 + depth, 20 + depth}));
  }
}

TEST(Fit, NeverGoesPastAPick) {
  Rig rig(kTight, 5000);
  rig.zoom(1);
  rig.registry.add_group(upgrade(10, 1, 1));
  rig.registry.add_group(upgrade(20, 50, 9000));
  rig.settle();
  EXPECT_EQ(rig.shown(), (Keys{10, 20}));
}

TEST(Fit, RanksWhatItGrantedLastFrameATenthHigher) {
  for (const double rival : {10.9, 11.1}) {
    Rig rig(kTight, 1200);
    rig.zoom(1);
    rig.registry.add_group(upgrade(10, 10, 1000));
    rig.settle();
    rig.registry.add_group(upgrade(20, rival, 1000));
    rig.settle();
    EXPECT_EQ(rig.shown(), (rival < 11 ? Keys{11, 20} : Keys{10, 21}));
  }
}

TEST(Fit, IsReachedByDroppingTheFarthestOutgoingLevelToItsFallback) {
  Rig rig({}, 200 + 800 + 800 + 400);
  rig.registry.add_group(ladder(0, square(0, 5)));
  rig.registry.add_group(ladder(10, square(0, -5)));
  rig.want(3);
  rig.settle(), rig.step(1);
  rig.want(2);
  EXPECT_EQ(rig.step().dissolves_cut, 1);
  EXPECT_EQ(rig.shown(), (Keys{3, 10}));
  EXPECT_EQ(rig.started(), (Keys{2, 12}));
}

TEST(Fit, WaitsForACancelledLoadRatherThanDropWhatIsShown) {
  Rig rig(kNoDissolves, 100 + 200 + 800);
  rig.registry.add_group(ladder());
  rig.want(1), rig.settle();
  rig.want(3), rig.step();
  rig.want(2), rig.step();
  EXPECT_THAT(rig.started(), IsEmpty());
  EXPECT_EQ(rig.shown(), Keys{1});
  rig.abandon(3);
  rig.step();
  EXPECT_EQ(rig.started(), Keys{2});
}

TEST(Eviction, MatchesTheWorkedCase) {
  Rig rig;
  rig.registry.add_leaf({.key = 99, .bytes = 75});
  const auto cached = [&](Key first, double x, double distance, Bytes bytes) {
    Group group = ladder(first, square(x, 10 - distance));
    group.levels[0].leaf->bytes = 0;
    group.levels[3].leaf->bytes = bytes;
    const NodeId node = rig.registry.add_group(group);
    rig.registry.lock(node, 3), rig.settle();
    rig.registry.lock(node, std::nullopt), rig.settle();
    return node;
  };
  cached(40, 0, 10, 20);
  cached(30, 0, 90, 30);
  cached(20, 16, 12, 15);
  rig.registry.set_hidden(cached(10, 0, 5, 10), true);
  ASSERT_EQ(rig.pool.resident(), 150);
  rig.pool.set_budget(100);
  rig.step();
  EXPECT_EQ(rig.released(), (Keys{13, 23, 33}));
  EXPECT_EQ(rig.pool.resident(), 95);
}

TEST(Eviction, TakesWhatWasNeverShownThenTheLongestUnseenAndNeverAPinnedLevel) {
  Rig rig;
  const NodeId group = rig.registry.add_group(ladder());
  for (const int level : {3, 1, 0}) rig.want(level), rig.settle();
  rig.want(2), rig.step();
  rig.want(0), rig.settle();
  rig.registry.set_hidden(group, true);
  rig.pool.set_budget(100);
  rig.step();
  EXPECT_EQ(rig.released(), (Keys{2, 3, 1}));
}

TEST(Eviction, ClearsUnusedLevelsFromTheSlackButLetsWantedOnesTakeIt) {
  Rig rig(kNoDissolves, 1200);
  rig.pool.set_slack(600);
  rig.registry.add_group(ladder());
  for (const int level : {2, 0}) rig.want(level), rig.settle();
  EXPECT_EQ(rig.pool.resident(), 100 + 400);
  rig.want(1), rig.step();
  EXPECT_EQ(rig.released(), Keys{2});
  rig.want(3);
  EXPECT_EQ(rig.settle().state, State::settled);
  EXPECT_EQ(rig.shown(), Keys{3});
}

TEST(Eviction, CountsALevelBehindTheGateAsShown) {
  Rig rig;
  rig.registry.add_group(ladder());
  rig.want(1), rig.settle();
  rig.want(2), rig.step();
  rig.land(2, {.count = 1000}), rig.step();
  rig.want(3), rig.step();
  rig.land(3, {.count = 1, .complete = false}), rig.step();
  rig.want(2), rig.step();
  rig.abandon(3);
  rig.pool.set_budget(500);
  rig.step();
  EXPECT_EQ(rig.released(), (Keys{1, 3}));
}

TEST(Eviction, TakesACulledPartWithItsEagerLevelLast) {
  Rig rig;
  rig.registry.add_group(ladder(), {rig.registry.add_partition()});
  for (const int level : {0, 3, 1}) rig.want(level), rig.settle();
  rig.camera.eye[0] = 50;
  rig.pool.set_budget(0);
  EXPECT_EQ(rig.step().state, State::settled);
  EXPECT_EQ(rig.released(), (Keys{3, 1, 0}));
}

TEST(Rest, AGrazingViewThatWantsTenBudgetsStaysWithinOne) {
  Plain rig(demand() / 10);
  for (int frame = 0; frame < 100; ++frame) {
    rig.camera = grazing(-400 + 3 * frame);
    rig.step(0.02);
    ASSERT_LE(rig.pool.resident(), rig.pool.budget());
    if (frame % 3 == 0) rig.land_all();
  }
  EXPECT_EQ(rig.settle().state, State::budget_limited);
  EXPECT_GE(rig.shown().back(), 4 * rig.shown().front());  // The detail is still graded.
}

TEST(Rest, AParkedCameraLoadsAndEvictsNothingAtAnyBudget) {
  const Bytes all = demand();
  Plain rig;
  for (const Bytes budget : {all / 20, all * 2, all / 5, all - 1, all, all + 1, all / 2, Bytes{100},
                             Bytes{499}, Bytes{500}, Bytes{501}}) {
    rig.pool.set_budget(budget);
    EXPECT_EQ(rig.settle().state, budget < all ? State::budget_limited : State::settled);
    const auto before = std::tuple(rig.loads, rig.releases, rig.shown());
    for (int frame = 0; frame < 5; ++frame) rig.step(1);
    EXPECT_EQ(std::tuple(rig.loads, rig.releases, rig.shown()), before) << budget;
  }
}

TEST(Rest, ASubPixelShakeFlipsNothingBackAndForth) {
  const Bytes all = demand();
  for (Bytes budget = all / 8; budget < all + all / 4; budget += all / 8) {
    Plain rig(budget);
    std::map<Key, int> flips;
    rig.settle();
    Keys before = rig.shown();
    for (int frame = 0; frame < 30; ++frame) {
      // A pixel is about 0.002 radians, or 0.04 units on the nearest ground.
      rig.camera.forward[1] = 0.0008 * std::sin(frame * 2.4);
      rig.camera.eye[0] = -400 + 0.008 * std::cos(frame * 1.7);
      rig.settle();
      const Keys now = rig.shown();
      for (const Key key : now) flips[key] += std::ranges::binary_search(before, key) ? 0 : 1;
      for (const Key key : before) flips[key] += std::ranges::binary_search(now, key) ? 0 : 1;
      before = now;
    }
    for (const auto& [key, count] : flips) {
      // A node at the edge of the margin is switched on and off unseen.
      if (rig.draw(key).weight > 0 && rig.draw(key).on_screen) {
        EXPECT_LE(count, 1) << key << " at " << budget;
      }
    }
  }
}

TEST(Rest, ABoxOnTheEdgeOfTheScreenDoesNotShakeAnotherOutOfTheBudget) {
  Rig rig(kTight, 1200);
  rig.zoom(1);
  rig.registry.add_group(upgrade(10, 10, 1000));
  rig.registry.add_group(upgrade(20, 99, 1000),
                         {.transform = {{{1, 0, 0, 2}, {0, 1, 0, 0}, {0, 0, 1, 0}}}});
  for (int frame = 0; frame < 6; ++frame) {
    rig.camera.eye[0] = frame % 2 == 0 ? 0.0009 : -0.0009;
    rig.settle();
    EXPECT_EQ(rig.shown(), (Keys{10, 21}));
  }
}

TEST(Rest, MotionAloneNeverLowersDetail) {
  Plain still;
  Plain moving;
  for (int frame = 0; frame <= 10; ++frame) {
    moving.camera = grazing(-500 + 10 * frame);
    moving.step(0.01);
  }
  EXPECT_GE(moving.settle().wanted_bytes, still.settle().wanted_bytes);
}

TEST(Rest, OnePoseReachedByThreePathsSettlesToTheSameDetailWithinTheBand) {
  const Bytes budget = demand() / 3;
  const auto error_on_screen = [](Key key) {
    const TreeNode node = kPlain.node(key);
    return node.error * measure(Selector::footprint, node.box, grazing());
  };
  std::vector<double> worst;
  for (const auto& [x, y] : {std::pair{-400, 0}, {300, 0}, {-700, 400}}) {
    Plain rig(budget);
    for (int left = 10; left >= 0; --left) {
      rig.camera = grazing(-400 + (x + 400) * left / 10.0, y * left / 10.0);
      rig.settle();
    }
    worst.push_back(0);
    for (const Draw& draw : rig.plan->draw[0]) {
      if (!draw.on_screen || !kPlain.node(draw.key).has_children) continue;
      worst.back() = std::max(worst.back(), error_on_screen(draw.key));
    }
  }
  EXPECT_GT(std::ranges::min(worst), 1.5);
  EXPECT_LE(std::ranges::max(worst), 1.1 * std::ranges::min(worst));
}

TEST(Rest, WithRoomTurningBackReadsNothing) {
  Plain rig;
  rig.settle();
  const Keys first = rig.shown();
  rig.camera.forward[0] = -1;
  rig.settle();
  rig.camera = grazing();
  EXPECT_THAT(rig.step().load, IsEmpty());
  EXPECT_EQ(rig.shown(), first);
}

TEST(Rest, DrivenByItsOwnWakeUpsItEndsLikeABusyLoopAndThenIdles) {
  const auto run = [](bool busy) {
    Plain rig(demand() / 2);
    rig.registry.set_settings({});
    std::map<Key, bool> failed;
    for (int frame = 0; frame < 2000; ++frame) {
      const bool has_news = frame == 0 || !rig.running.empty() || !rig.plan->expand.empty();
      if (!has_news && rig.plan->next_evaluation == kInfinity) return rig.shown();
      while (!rig.running.empty()) {
        const Key key = rig.running.begin()->first;
        key % 7 == 0 && !std::exchange(failed[key], true) ? rig.fail(key) : rig.land(key);
      }
      rig.step(busy || has_news ? 0.02 : std::max(rig.plan->next_evaluation - rig.time, 0.02));
    }
    return Keys{};
  };
  const Keys woken = run(false);
  EXPECT_GT(woken.size(), 10);
  EXPECT_EQ(woken, run(true));
}

TEST(Views, EachGetsItsOwnDetailAndSharedGeometryCountsOnce) {
  Rig rig;
  const NodeId group = rig.registry.add_group(ladder());
  rig.want(1);
  rig.second_camera = rig.camera;
  EXPECT_EQ(rig.settle().wanted_bytes, 300);
  rig.want(3);
  EXPECT_EQ(rig.settle().wanted_bytes, 1100);
  EXPECT_EQ(rig.shown(0), Keys{3});
  EXPECT_EQ(rig.shown(1), Keys{1});
  EXPECT_EQ(rig.registry.explain(group, 1)->displayed, 1);
  rig.second_camera.reset();
  EXPECT_EQ(rig.step().wanted_bytes, 900);
}

TEST(Views, OneWithoutAViewportKeepsItsStateWhileTheOthersGoOn) {
  Rig rig;
  rig.registry.add_group(ladder());
  rig.second_camera = Camera{};
  rig.want(1), rig.settle();
  EXPECT_THAT(rig.shown(1), IsEmpty());
  rig.second_camera = rig.camera;
  rig.step();
  rig.second_camera->height = 0;
  rig.want(2), rig.settle();
  EXPECT_EQ(rig.shown(0), Keys{2});
  EXPECT_EQ(rig.shown(1), Keys{1});
}

TEST(Views, ShareOneCeilingWithoutFighting) {
  Plain rig(demand() / 2);
  rig.second_camera = grazing(200, 300);
  EXPECT_EQ(rig.settle().state, State::budget_limited);
  EXPECT_LE(rig.pool.resident(), rig.pool.budget());
  EXPECT_NE(rig.shown(0), rig.shown(1));
  EXPECT_GT(std::min(rig.shown(0).size(), rig.shown(1).size()), 20);
  EXPECT_THAT(rig.step(1).load, IsEmpty());
}

}  // namespace
}  // namespace lodestream::lod
