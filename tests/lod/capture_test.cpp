// Trees, prefetch and films.

#include <bit>

#include "lod/rig.hpp"

namespace lodestream::lod {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

// The default quadtree's root opens at 75 pixels a unit and its children at 150.
constexpr double kRootOnly = 0.01, kChildren = 0.04, kGrandchildren = 0.25;

struct Tree : testing::Test, Rig {};

TEST_F(Tree, AParentStaysUntilAllItsChildrenHaveArrivedEvenThoseOutOfView) {
  add({.levels = 2});
  camera.eye = {0.5, 0.5, 10};
  camera.half_height = 0.1;
  step(), step();
  for (const Key key : {1, 7, 6, 5}) land(key);
  EXPECT_EQ(step().state, State::loading);
  EXPECT_EQ(shown(), Keys{1});
  land(4);
  step();
  EXPECT_EQ(shown(), Keys{7});
  EXPECT_EQ(plan->wanted_bytes, 500);
}

TEST_F(Tree, OnlyTheIndexThatAViewReachesIsRead) {
  add({.levels = 30});
  camera.eye = {0.3, 0.3, 10};
  camera.half_height = 1e-5;
  EXPECT_EQ(settle().state, State::settled);
  // 5e7 pixels a unit need 20 halvings of the error, and 7 x 7 nodes at most are in view at the
  // last, 4 x 4 and 3 x 3 at the two before, and 2 x 2 above.
  EXPECT_GE(expanded.size(), 20);
  EXPECT_LE(expanded.size(), 49 + 16 + 9 + 17 * 4);
}

TEST_F(Tree, IsLoadingUntilTheChildrenAskedForAreSupplied) {
  const NodeId root = registry.add_tree(Quadtree{.levels = 2}.node(), 2);
  zoom(kChildren);
  step(), land(1);
  EXPECT_EQ(step().state, State::loading);
  ASSERT_THAT(step().expand, SizeIs(1));
  EXPECT_EQ(plan->expand[0].node, root);
  EXPECT_THROW(registry.add_children(root, {}), std::invalid_argument);
  EXPECT_THAT(registry.add_children(root, Quadtree{.levels = 2}.children(1)), SizeIs(4));
  EXPECT_THAT(registry.add_children(root, Quadtree{.levels = 2}.children(1)), IsEmpty());
  EXPECT_EQ(settle().state, State::settled);
}

TEST_F(Tree, IsOneLadderOfDepthsForLocksAndTheReadout) {
  const NodeId root = add({});
  zoom(kRootOnly);
  registry.lock(root, 1);
  settle();
  EXPECT_EQ(shown(), (Keys{4, 5, 6, 7}));
  EXPECT_EQ(registry.readout(root), "L2/3");
  EXPECT_EQ(registry.level_count(root), 3);
  registry.lock(root, 2);
  settle();
  EXPECT_THAT(shown(), SizeIs(16));
  zoom(kGrandchildren);
  registry.lock(root, 0);
  settle();
  EXPECT_EQ(shown(), Keys{1});
}

TEST_F(Tree, ANodeWithoutErrorOpensOnlyAtTheFinestSetting) {
  add({.root_error = 0});
  zoom(1);
  settle();
  EXPECT_EQ(shown(), Keys{1});
  registry.set_settings({.finest = true, .dissolve = 0});
  settle();
  EXPECT_THAT(shown(), SizeIs(16));
  registry.set_settings(kNoDissolves);
  settle();
  EXPECT_EQ(shown(), Keys{1});
}

TEST_F(Tree, SelectsTheSameAtMapCoordinates) {
  const auto selection = [](double shift) {
    Rig rig(kNoDissolves, 20'000);
    rig.add({.levels = 8, .center = {shift, shift, shift}});
    rig.camera = {.eye = {shift - 0.875, shift + 0.125, shift + 0.25},
                  .forward = {1, 0.3, -0.4},
                  .up = {0, 0, 1},
                  .fov_y = 0.17,
                  .width = 640,
                  .height = 480};
    rig.settle();
    return rig.shown();
  };
  EXPECT_GT(selection(0).size(), 50);
  EXPECT_EQ(selection(1e7), selection(0));
  EXPECT_EQ(selection(-1e9), selection(0));
}

TEST_F(Tree, AFarOutlierInTheRootBoxCostsNoDetail) {
  const Quadtree content;
  trees.push_back(content);
  TreeNode root = content.node();
  root.key = 99, root.box.max = {2e6, 2e6, 0}, root.error = 2e4;
  const TreeNode outlier{.key = 98, .box = {root.box.max, root.box.max}, .bytes = 100};
  registry.add_children(registry.add_tree(root, 4), std::array{content.node(), outlier});
  zoom(kGrandchildren);
  settle();
  EXPECT_THAT(shown(), SizeIs(16));
}

struct Film : testing::Test, Rig {
  Film() : Rig({}, kPlenty, Mode::capture) {}
};

TEST_F(Film, AFrameIsNotDrawnUntilAllOfItHasArrivedFreshAndComplete) {
  registry.add_group(ladder());
  registry.add_leaf({.key = 10});
  version = 1;
  want(2);
  advance();
  EXPECT_EQ(pool.resident(), 0);
  poll();
  land(0), land(10), land(2, {.complete = false});
  EXPECT_EQ(poll().state, State::loading);
  EXPECT_THAT(shown(), IsEmpty());
  land(2);
  EXPECT_FALSE(registry.quiescent());
  EXPECT_EQ(poll().state, State::settled);
  EXPECT_EQ(shown(), (Keys{2, 10}));  // The pick, not the finest, and no dissolve in frame 0.

  version = 2;
  want(1);
  advance(0.04);
  EXPECT_THAT(poll().load, SizeIs(3));  // Without a debounce.
  land_all();
  poll();
  EXPECT_EQ(shown(), (Keys{1, 10}));  // A change of slice does not dissolve.
}

TEST_F(Film, DissolvesRunOnMovieTimeHoweverOftenAFrameIsPolled) {
  registry.add_group(ladder());
  want(1), film();
  want(2), film(0.0625), film(0.0625);
  for (const Seconds wall : {0.0, 1.0, 500.0}) {
    EXPECT_EQ(poll(wall).state, State::settled);
    EXPECT_EQ(draw(1).weight, 0.5);
    EXPECT_EQ(draw(2).weight, 0.5);
  }
}

TEST_F(Film, TheFirstFrameOfADissolveOrItsReversalHasMovedOnByOneStep) {
  registry.add_group(ladder());
  zoom(0.2), film();
  zoom(0.26), film(0.125);
  EXPECT_EQ(draw(2).weight, 0.5);
  zoom(0.2), film(0.0625);
  EXPECT_EQ(draw(2).weight, 3.0F / 16 - 2.0F / 64);
  film(1);
  zoom(0.26), film(0.25);
  EXPECT_EQ(shown(), Keys{2});
}

/// A tree of five levels under a camera that can be set by the error of its root.
struct Approach : Film {
  Approach() {
    add({.levels = 5, .side = 0.2});
    film_at(0.9);
  }
  /// In tolerances.
  void film_at(double root_error) {
    camera.half_height = 0.02 * 500 / 1.5 / root_error;
    film(1.0 / 32);
  }
};

TEST_F(Approach, ACutShowsWhatAStillOfThatPoseShows) {
  film_at(12);
  EXPECT_THAT(shown(), SizeIs(256));
  EXPECT_EQ(draw(256).weight, 1);
  EXPECT_EQ(plan->dissolves_cut, 0);
}

TEST_F(Approach, ACutEndsARunningDissolve) {
  film_at(1.01);
  EXPECT_THAT(shown(), SizeIs(1 + 4));
  film_at(12);
  EXPECT_THAT(shown(), SizeIs(256));
}

TEST_F(Approach, DepthsThatOpenTogetherShareOneDissolve) {
  film_at(2.1);
  EXPECT_THAT(shown(), SizeIs(1 + 16));
  EXPECT_EQ(draw(16).weight, 1 - draw(1).weight);
}

TEST_F(Approach, AFastOneShowsNoLevelBeyondThreeTolerances) {
  for (int frame = 0; frame < 9; ++frame) {
    const double error = std::pow(1.4, frame);
    film_at(error);
    const int depth = (static_cast<int>(std::bit_width(shown().front())) - 1) / 2;
    EXPECT_LE(error / (1 << depth), 3) << frame;
  }
}

TEST_F(Approach, ASlowOneDissolvesInFullEvenIfTheBudgetHadLeftALargeError) {
  pool.set_budget(100);
  film_at(6);
  pool.set_budget(kPlenty);
  for (int frame = 1; frame <= 8; ++frame) {
    film_at(6 * std::pow(1.02, frame));
    const float u = static_cast<float>(frame) / 8;
    EXPECT_EQ(draw(1).weight, 1 - u * u * (3 - 2 * u));
  }
}

TEST_F(Film, WhatComesOnScreenDoesNotDissolveFromALevelThatNobodySaw) {
  registry.add_group(ladder());
  want(3);
  camera.eye[0] = 50;
  film();
  camera.eye[0] = 0;
  film(0.04);
  EXPECT_EQ(shown(), Keys{3});
}

TEST_F(Film, ARangeThatStartsInADissolveLoadsBothPartnersAndNothingEarlier) {
  registry.add_group(ladder());
  want(3), advance();
  want(1), advance(1), advance(1);
  want(2), advance(0.0625);
  EXPECT_EQ(film(0.0625).state, State::settled);
  EXPECT_EQ(draw(1).weight, 0.5);
  EXPECT_EQ(pool.resident(), 100 + 200 + 400);
}

TEST_F(Film, RestartingForgetsTheFramesButNotTheGeometry) {
  registry.add_group(ladder());
  want(1), film();
  want(2), film(5);
  registry.restart();
  time = 0;
  want(1), advance();
  EXPECT_EQ(poll().state, State::settled);
  EXPECT_EQ(shown(), Keys{1});
}

TEST_F(Film, ADissolveThatMemoryCannotHoldIsCutFromTheIndexAlone) {
  registry.add_group(ladder());
  pool.set_budget(1299);
  want(2), advance();
  want(3);
  EXPECT_EQ(film(0.1).dissolves_cut, 1);
  EXPECT_EQ(shown(), Keys{3});
  EXPECT_EQ(loads, 2);
}

TEST_F(Film, UnderATightBudgetEveryChangeOnASlowZoomDissolves) {
  add({.levels = 9, .side = 1000, .root_error = 10});
  pool.set_budget(30'000);
  std::size_t dissolving = 0;
  for (int frame = 0; frame < 240; ++frame) {
    const double height = 800 * std::pow(0.987, frame);
    camera = {.eye = {37, -height, height / 2},
              .forward = {0, 2, -1},
              .up = {0, 0, 1},
              .width = 1920,
              .height = 1080};
    ASSERT_EQ(film(1.0 / 30).dissolves_cut, 0) << frame;
    dissolving += std::ranges::count_if(plan->draw[0], [](const Draw& d) { return d.weight < 1; });
  }
  EXPECT_EQ(plan->state, State::budget_limited);
  EXPECT_GT(dissolving, 1000);
}

TEST_F(Film, ABudgetLimitedFrameSaysWhichBudgetLiftsIt) {
  add({});
  zoom(kGrandchildren);
  pool.set_budget(1000);
  EXPECT_EQ(film().state, State::budget_limited);
  pool.set_budget(plan->wanted_bytes);
  EXPECT_EQ(film(1).state, State::settled);
  EXPECT_EQ(pool.budget(), 2100);
}

TEST_F(Film, AnEmptyLevelGivesWayToTheEagerOne) {
  registry.add_group(ladder());
  version = 1;
  want(3), advance(), poll();
  land(0, {.count = 5}), land(3, {.count = 0});
  poll();
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Film, ThreeFailuresOnTheWallClockEndItAndNameTheGeometry) {
  registry.add_group(ladder(10));
  advance(), poll(100);
  for (const auto& [now, retry] : {std::pair{100.0, 100.5}, {100.5, 101.5}}) {
    fail(10);
    EXPECT_EQ(poll(now).state, State::loading);
    EXPECT_EQ(plan->next_evaluation, retry);
    poll(retry);
  }
  fail(10);
  ASSERT_EQ(poll(102).state, State::failed);
  EXPECT_EQ(plan->failure->key, 10);
  EXPECT_EQ(plan->failure->tries, 3);
  EXPECT_EQ(plan->failure->reason, "no such chunk");
}

TEST_F(Film, AMinuteWithoutProgressEndsItAndNamesTheGeometry) {
  registry.add_group(ladder(10));
  want(1), advance(), poll(0);
  land(10);
  EXPECT_EQ(poll(50).next_evaluation, 110);
  EXPECT_EQ(poll(109).state, State::loading);
  ASSERT_EQ(poll(110).state, State::failed);
  EXPECT_EQ(plan->failure->cause, Failure::Cause::stall);
  EXPECT_EQ(plan->failure->key, 11);
}

/// Films level 1, with level 3 coming up.
struct Prefetch : Film {
  Prefetch() {
    registry.add_group(ladder());
    want(3);
    upcoming = camera;
    want(1);
  }
};

TEST_F(Prefetch, IsNotWaitedForAndSparesTheLaterLoad) {
  advance(), poll();
  land(0), land(1);
  EXPECT_EQ(poll().state, State::settled);
  land(3);
  want(3), advance(1);
  EXPECT_EQ(poll().state, State::settled);
  EXPECT_EQ(loads, 3);
}

TEST_F(Prefetch, ThatFailsFailsNothingAndIsTriedAfreshWhenNeeded) {
  advance(), poll();
  land(0), land(1), fail(3, Fault::archive);
  EXPECT_EQ(poll().state, State::settled);
  EXPECT_THAT(poll(100).load, IsEmpty());
  want(3);
  EXPECT_EQ(film(1).state, State::settled);
}

TEST_F(Prefetch, EvictsNothingWantedAndDoesNotChurn) {
  pool.set_budget(1099);
  for (int frame = 0; frame < 5; ++frame) film(1), land_all();
  EXPECT_EQ(loads, 2);
  EXPECT_EQ(releases, 0);
}

TEST_F(Prefetch, LeavesRoomForALoadThatIsToBeRetried) {
  pool.set_budget(1099);
  advance(), poll();
  land(0), fail(1);
  EXPECT_THAT(poll().load, IsEmpty());
}

TEST_F(Prefetch, TakesTheRoomOfWhatIsMerelyCached) {
  pool.set_budget(1100);
  const Camera later = *std::exchange(upcoming, std::nullopt);
  want(2), film();
  want(1), film(1), film(1);
  upcoming = later;
  film(1);
  EXPECT_EQ(released(), Keys{2});
  EXPECT_EQ(started(), Keys{3});
}

TEST_F(Prefetch, GivesWayToALoadThatIsNeeded) {
  pool.set_budget(1100);
  advance(), poll();
  land(0), land(1), poll();
  want(2), advance(1), poll();
  EXPECT_EQ(cancelled, Keys{3});
  abandon(3);
  poll();
  EXPECT_EQ(started(), Keys{2});
}

}  // namespace
}  // namespace lodestream::lod
