// Off-screen groups, locks, hiding, nesting, partitions, dissolves, the panel, and bad input.

#include "lod/rig.hpp"

namespace lodestream::lod {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Scene : testing::Test, Rig {};

TEST_F(Scene, AnOffScreenGroupShowsItsCoarsestReadyLevelAndForgetsItsMargin) {
  const NodeId group = registry.add_group(ladder());
  want(3);
  settle();
  zoom(0.48);
  camera.eye[0] = 50;
  EXPECT_EQ(step().state, State::settled);
  EXPECT_EQ(why(group).reason, Reason::off_screen);
  EXPECT_EQ(shown(), Keys{0});
  EXPECT_FALSE(draw(0).on_screen);
  camera.eye[0] = 0;
  step();
  EXPECT_EQ(why(group).pick, 2);
}

TEST_F(Scene, AnOffScreenGroupWithNothingReadyWarnsOnceAndIsNotWaitedFor) {
  Group group = ladder(0, square(50));
  group.default_level = 1;
  const NodeId node = registry.add_group(group);
  step(), step();
  EXPECT_EQ(why(node).aspiration, 1);
  EXPECT_EQ(warnings, 1);
  EXPECT_EQ(plan->state, State::settled);
}

TEST_F(Scene, TheNearAndFarPlanesAndThePixelMarginBoundTheScreen) {
  zoom(1);
  camera.far_plane = 20;
  const NodeId behind = registry.add_group(ladder(0, square(0, 11)));
  const NodeId beyond = registry.add_group(ladder(10, square(0, -11)));
  const NodeId beside = registry.add_group(ladder(20, square(2.02)));  // By 10 pixels.
  settle();
  for (const NodeId node : {behind, beyond, beside})
    EXPECT_EQ(why(node).reason, Reason::off_screen);
  registry.set_settings({.margin_px = 11});
  settle();
  EXPECT_EQ(why(beside).reason, Reason::picked);
}

TEST_F(Scene, ALockNamesTheLevelEvenOffScreenAndLoadsItLazily) {
  const NodeId group = registry.add_group(ladder(0, square(50)));
  settle();
  registry.lock(group, 2);
  step();
  EXPECT_EQ(started(), Keys{2});
  EXPECT_EQ(shown(), Keys{0});
  settle();
  EXPECT_EQ(shown(), Keys{2});
  EXPECT_EQ(why(group).reason, Reason::locked);
  registry.lock(group, std::nullopt);
  step();
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Scene, ALockOutOfRangeIsClampedWithAWarning) {
  registry.lock(registry.add_group(ladder()), 4'000'000'000);
  registry.lock(registry.add_partition(), 1);
  settle();
  EXPECT_EQ(shown(), Keys{3});
  EXPECT_EQ(warnings, 1);
}

TEST_F(Scene, LocksOutrankFinestAndTheBudgetOutranksBoth) {
  registry.set_settings({.finest = true, .dissolve = 0});
  const NodeId automatic = registry.add_group(ladder());
  registry.lock(registry.add_group(ladder(10)), 1);
  settle();
  EXPECT_EQ(shown(), (Keys{3, 11}));
  pool.set_budget(200);
  EXPECT_EQ(settle().state, State::budget_limited);
  EXPECT_EQ(shown(), (Keys{0, 10}));
  EXPECT_EQ(why(automatic).reason, Reason::budget);
}

TEST_F(Scene, AHiddenGroupIsEvaluatedButLoadsNothingAndFreesNothing) {
  const NodeId group = registry.add_group(ladder());
  registry.set_hidden(group, true);
  want(2);
  EXPECT_THAT(step().load, IsEmpty());
  EXPECT_EQ(plan->state, State::settled);
  EXPECT_EQ(why(group).desired, 2);
  EXPECT_EQ(why(group).reason, Reason::hidden);
  registry.set_hidden(group, false);
  step();
  EXPECT_EQ(started(), (Keys{0, 2}));
  land(0);
  registry.set_hidden(group, true);
  step();
  EXPECT_EQ(cancelled, Keys{2});
  EXPECT_THAT(shown(), IsEmpty());
  EXPECT_EQ(releases, 0);
}

/// Level 0, or a partition of leaves: 10 and 11 in view, and 12 off to the right.
struct Overview : Scene {
  NodeId group = registry.add_group(overview({{-1, -1, 0}, {9, 1, 0}}));
  NodeId parts = registry.add_partition({}, {group, 1});

  Overview() {
    for (const auto& [key, x] : {std::pair{10, 0}, {11, 0}, {12, 8}}) {
      registry.add_leaf({.key = static_cast<Key>(key),
                         .bytes = 100,
                         .reference_energy = key == 10 ? 3.0F : 1.0F,
                         .quality = key == 10 ? 1.0F : 0.5F},
                        square(x), {parts});
    }
    zoom(0.001);
    settle();
    zoom(0.8);
  }
};

TEST_F(Overview, ASubtreeIsLazyAndReadyOnceEveryPartInViewIs) {
  EXPECT_EQ(loads, 1);
  step();
  EXPECT_EQ(started(), (Keys{10, 11}));
  land(10);
  step();
  EXPECT_EQ(shown(), Keys{0});
  land(11);
  step();
  EXPECT_EQ(shown(), (Keys{10, 11}));
}

TEST_F(Overview, APartThatComesIntoViewLaterDoesNotMakeItUnready) {
  settle();
  camera.eye[0] = 4, camera.half_height = 4, camera.height = 100, camera.width = 100;
  registry.lock(group, 1);
  EXPECT_EQ(step().state, State::loading);
  EXPECT_EQ(started(), Keys{12});
  EXPECT_EQ(shown(), (Keys{10, 11}));
}

TEST_F(Overview, AllOfASubtreeCanBeReleasedOnceTheCoarserLevelShows) {
  settle();
  zoom(0.001);
  pool.set_budget(100);
  step();
  EXPECT_THAT(released(), testing::UnorderedElementsAre(10, 11));
}

TEST_F(Overview, ASubtreeIsFreshOnlyIfAllItsLeavesInViewAre) {
  version = 1;
  settle();
  version = 2;
  step();
  land(0), land(10);
  step();
  EXPECT_EQ(shown(), Keys{0});
  land(11);
  step();
  EXPECT_EQ(shown(), (Keys{10, 11}));
}

TEST_F(Overview, TheGateAddsUpCountsAndWeighsEnergies) {
  version = 1;
  step();
  const auto stream = [&](Key key, std::uint64_t count, float energy) {
    land(key, {.count = count, .complete = false, .energy = energy});
  };
  land(0, {.count = 100});
  stream(10, 50, 0.5F), stream(11, 49, 0.8F);  // (3 * 0.5 + 0.8) / 4 = 0.575
  step();
  EXPECT_EQ(shown(), Keys{0});
  stream(10, 50, 0.55F);
  step();
  EXPECT_EQ(shown(), (Keys{10, 11}));
  EXPECT_EQ(registry.readout(group), "L2/2 · ~51%");  // (3 * 0.55 + 0.8 * 0.5) / 4
}

TEST_F(Overview, TheGateOpensForASubtreeOfMixedTypes) {
  registry.add_leaf({.key = 13, .element = Element::lines}, square(), {parts});
  version = 1;
  step();
  land(0, {.count = 100});
  for (const Key key : {10, 11, 13}) land(key, {.count = 1, .complete = false});
  step();
  EXPECT_EQ(shown(), (Keys{10, 11, 13}));
}

TEST_F(Scene, ANestedGroupSelectsForItselfAndOnlyWhileItsLevelIsWanted) {
  const NodeId outer = registry.add_group(overview());
  const NodeId inner = registry.add_group(ladder(10, {{0, 0, 0}, {1, 1, 0}}), {outer, 1});
  want(2);
  settle();
  EXPECT_EQ(loads, 1);
  EXPECT_EQ(why(inner).reason, Reason::hidden);
  zoom(0.51);
  settle();
  EXPECT_EQ(shown(), Keys{11});
  // Closing the outer level forgets the inner margin.
  want(0);
  step();
  registry.lock(outer, 1);
  zoom(0.48);
  settle();
  EXPECT_EQ(shown(), Keys{10});
}

/// A part whose left edge is at x = 0, under a camera that sees 1 to each side.
struct Partition : Scene {
  NodeId parts = registry.add_partition();
  NodeId part = registry.add_group(ladder(0, square(1)), {parts});

  Partition() { zoom(1); }
  void put_edge_at(double x) {
    camera.eye[0] = -x;
    settle();
  }
};

TEST_F(Partition, APartIsOnWithinATenthOfTheViewportComingOrGoing) {
  put_edge_at(1.15);
  EXPECT_EQ(loads, 0);
  put_edge_at(1.101);
  EXPECT_THAT(shown(), IsEmpty());
  put_edge_at(1.099);
  EXPECT_EQ(shown(), Keys{0});
  put_edge_at(1.05);
  EXPECT_EQ(why(part).reason, Reason::off_screen);
  EXPECT_EQ(shown(), Keys{0});
  put_edge_at(1.101);
  EXPECT_THAT(shown(), IsEmpty());
  EXPECT_EQ(releases, 0);
}

TEST_F(Partition, APartIsCulledByAllThatItDrawsOnAndWithoutBoundsNever) {
  Group wide = ladder(10, square(1));
  wide.drawn_bounds = square(0.5);
  registry.add_group(wide, {parts});
  registry.add_leaf({.key = 20}, {}, {parts});
  camera.eye[0] = -1.05;
  step();
  land(0, {.extent = Box{{-0.3, 0, 0}, {1, 1, 0}}});
  put_edge_at(1.3);
  EXPECT_EQ(shown(), (Keys{0, 10, 20}));
  put_edge_at(1.5);
  EXPECT_EQ(shown(), (Keys{10, 20}));
  registry.move(part, {{{1, 0, 0, -0.2}, {0, 1, 0, 0}, {0, 0, 1, 0}}});
  step();
  EXPECT_EQ(shown(), (Keys{0, 10, 20}));
}

TEST_F(Partition, ACulledPartSkipsSliceUpdatesAndCatchesUpOnItsReturn) {
  version = 1;
  put_edge_at(1.05), put_edge_at(2);
  version = 2;
  EXPECT_THAT(step().load, IsEmpty());
  camera.eye[0] = -1.05;
  EXPECT_THAT(step().resync, ElementsAre(part));
  EXPECT_EQ(shown(), Keys{0});
  EXPECT_EQ(running.at(0).version, 2);
  EXPECT_THAT(step().resync, IsEmpty());
}

TEST_F(Partition, ResyncsWaitForTheHostsUpdateAndForThePartitionToBeDrawable) {
  const NodeId other = registry.add_leaf({.key = 10}, square(1.5), {parts});
  version = 1;
  put_edge_at(0), put_edge_at(5);
  registry.set_updating(true);
  EXPECT_EQ(step().state, State::settled);  // No part is on.
  put_edge_at(1), put_edge_at(0);
  EXPECT_THAT(plan->resync, IsEmpty());
  EXPECT_EQ(plan->state, State::loading);
  registry.set_updating(false);
  registry.set_hidden(parts, true);
  EXPECT_THAT(step().resync, IsEmpty());
  registry.set_hidden(parts, false);
  EXPECT_THAT(step().resync, ElementsAre(part, other));
  EXPECT_THAT(plan->load, IsEmpty());  // A resync makes nothing stale.
}

TEST_F(Partition, APartThatCannotBeAddressedResyncsItsPartition) {
  registry.remove(part);
  registry.add_leaf({.key = 10}, square(), {.parent = parts, .addressable = false});
  put_edge_at(5);
  camera.eye[0] = 0;
  EXPECT_THAT(step().resync, ElementsAre(parts));
}

/// All levels are cached, and level 0 shows.
struct Dissolve : Scene {
  NodeId group = registry.add_group(ladder());

  Dissolve() {
    version = 1;
    for (const int level : {3, 2, 1, 0}) want(level), settle();
    registry.set_settings({});
    want(1);
  }
};

TEST_F(Dissolve, FollowsTheSmoothStepAndEndsOnOneLevel) {
  step();
  EXPECT_EQ(draw(0).weight, 1);
  EXPECT_EQ(step(0.0625).next_evaluation, time);
  EXPECT_EQ(draw(1).weight, 3.0F / 16 - 2.0F / 64);
  EXPECT_EQ(draw(1).start, 0);
  EXPECT_EQ(draw(0).start, draw(1).weight);
  EXPECT_EQ(draw(0).weight, 1 - draw(1).weight);
  EXPECT_EQ(step(0.1875).next_evaluation, kInfinity);
  EXPECT_EQ(shown(), Keys{1});
  EXPECT_EQ(draw(1).weight, 1);
}

TEST_F(Dissolve, ReversesFromThePresentWeights) {
  step(), step(0.0625);
  const Draw before = draw(1);
  want(0);
  step();
  EXPECT_EQ(draw(1).weight, before.weight);
  EXPECT_EQ(draw(1).start, before.start);
  step(0.0625);
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Dissolve, MakesAThirdLevelWait) {
  step();
  want(3);
  EXPECT_EQ(step(0.125).state, State::loading);
  EXPECT_EQ(shown(), (Keys{0, 1}));
  step(0.125), step(0.125);
  EXPECT_EQ(shown(), (Keys{1, 3}));
  EXPECT_EQ(draw(3).weight, 0.5);
}

TEST_F(Dissolve, RunsInFullInAViewerThatHasBeenIdle) {
  step(60);
  EXPECT_EQ(draw(0).weight, 1);
  step(0.125);
  EXPECT_EQ(draw(0).weight, 0.5);
}

TEST_F(Scene, AJumpSwapsInACachedLevelButOneThatArrivesLaterDissolves) {
  registry.set_settings({});
  add({.levels = 2});
  zoom(0.01), settle();
  zoom(1), settle(), step(0.125);
  EXPECT_EQ(draw(1).weight, 0.5);
  zoom(0.01), step(), step(1);
  zoom(1), step();
  EXPECT_EQ(shown(), (Keys{4, 5, 6, 7}));
}

TEST_F(Dissolve, RunsInFullForAChangeOfDetail) {
  want(0);
  registry.set_settings({.detail = 10});
  step(), step(0.125);
  EXPECT_EQ(draw(3).weight, 0.5);
}

TEST_F(Dissolve, IsNotUsedForALock) {
  registry.lock(group, 2);
  step();
  EXPECT_EQ(shown(), Keys{2});
}

TEST_F(Dissolve, EndsAtAChangeOfSlice) {
  step(), step(0.1);
  version = 2;
  step();
  EXPECT_EQ(shown().size(), 1);
}

TEST_F(Dissolve, KeepsBothPartnersFromEvictionWhileAnythingElseCanGo) {
  step(), step(0.25);
  want(2);
  step();
  pool.set_budget(700);
  EXPECT_EQ(step(0.1).dissolves_cut, 0);
  EXPECT_EQ(released(), Keys{3});
  EXPECT_EQ(shown(), (Keys{1, 2}));
  pool.set_budget(699);
  EXPECT_EQ(step().dissolves_cut, 1);
  EXPECT_EQ(shown(), Keys{2});
}

TEST_F(Scene, NestedDissolvesSubdivideTheirParentsShare) {
  const NodeId outer = registry.add_group(overview());
  registry.add_group(ladder(10, {{0, 0, 0}, {1, 1, 0}}), {outer, 1});
  for (const double area : {1.1, 0.6, 0.1}) zoom(area), settle();
  registry.set_settings({});
  zoom(0.6);
  step();
  zoom(1.1);
  step(0.0625), step(0.0625);
  EXPECT_EQ(draw(0).weight, 0.5);
  EXPECT_EQ(draw(12).weight, 0.5F * 0.15625F);
  EXPECT_EQ(draw(11).start, draw(12).weight);
  EXPECT_EQ(draw(11).start + draw(11).weight, draw(0).start);
}

TEST_F(Scene, TheReadoutFollowsTheDisplayedLevel) {
  Group five = ladder();
  five.levels.push_back({Leaf{4, 1}, 1, 0, square()});
  five.levels[2].leaf->quality = 0.9F;
  const NodeId group = registry.add_group(five);
  settle();
  want(2);
  step();
  EXPECT_EQ(registry.readout(group), "L1/5");
  land(2, {.energy = 0.8F});
  step();
  EXPECT_EQ(registry.readout(group), "L3/5 · ~72%");
  camera.eye[0] = 50;
  step();
  EXPECT_EQ(registry.readout(group), "L1/5 (off-screen)");
  EXPECT_EQ(registry.readout(registry.add_leaf({})), "");
}

TEST_F(Scene, APartitionReadsAsARangeAndPassesItsLockOn) {
  const NodeId parts = registry.add_partition();
  EXPECT_EQ(registry.level_count(parts), 0);
  Group two = ladder(10);
  two.levels.resize(2);
  registry.add_group(ladder(), {parts});
  registry.add_group(two, {parts});
  want(1);
  settle();
  EXPECT_EQ(registry.readout(parts), "L2/4 · 2 groups");
  EXPECT_EQ(registry.level_count(parts), 4);
  registry.lock(parts, 3);
  EXPECT_FALSE(registry.quiescent());
  registry.add_group(ladder(20), {parts});
  settle();
  EXPECT_EQ(shown(), (Keys{3, 11, 23}));
  EXPECT_EQ(registry.readout(parts), "L2–4/4 · 3 groups");
}

TEST_F(Scene, RemovingReleasesAtOnceAndDiscardsResultsThatComeLater) {
  const NodeId group = registry.add_group(ladder());
  settle();
  want(3);
  step();
  registry.remove(group);
  EXPECT_EQ(pool.resident(), 800);
  const NodeId next = registry.add_group(ladder(10));
  EXPECT_NE(next, group);
  step();
  EXPECT_EQ(cancelled, Keys{3});
  land(3);
  step();
  EXPECT_EQ(released(), Keys{3});
  EXPECT_THAT(shown(), IsEmpty());
  EXPECT_FALSE(registry.explain(group));
}

TEST_F(Scene, UnknownIdsAndRepeatedOrUnorderedReportsDoNothing) {
  const NodeId group = registry.add_group(ladder());
  want(3);
  step();
  const LoadId fine = running[3].id;
  land(3), land(0);
  registry.fail(fine, "late");
  step();
  for (const LoadId load : {fine, LoadId{}, LoadId{999}}) {
    registry.commit(load), registry.fail(load, "late"), registry.abandon(load);
  }
  for (const NodeId node : {kScene, NodeId{77}, NodeId{~0ULL}}) {
    registry.remove(node), registry.move(node, kIdentity);
    registry.lock(node, 0), registry.set_hidden(node, true);
    EXPECT_THAT(registry.add_children(node, std::array{TreeNode{}}), IsEmpty());
    EXPECT_FALSE(registry.explain(node));
    EXPECT_EQ(registry.readout(node), "");
  }
  EXPECT_FALSE(registry.explain(group, 1));
  EXPECT_TRUE(registry.quiescent());
  EXPECT_EQ(step(-5).state, State::settled);
  EXPECT_EQ(shown(), Keys{3});
}

TEST_F(Scene, BadValuesAreRefusedAndChangeNothing) {
  const double nan = std::nan("");
  const NodeId group = registry.add_group(ladder());
  settle();
  const auto refused = [](const auto& call) { EXPECT_THROW(call(), std::invalid_argument); };
  Group falling = ladder();
  falling.levels[2].threshold = 0;
  for (const Group& bad : {Group{}, falling, ladder(0, square(nan)), ladder(0, square(kInfinity)),
                           ladder(0, {{1, 1, 1}, {0, 0, 0}})}) {
    refused([&] { registry.add_group(bad); });
  }
  refused([&] { registry.add_group(ladder(), {NodeId{77}}); });
  refused([&] { registry.add_group(ladder(), {group, 1}); });
  refused([&] { registry.add_leaf({.bytes = ~Bytes{0}}); });
  refused([&] { registry.add_tree({.box = {{nan, 0, 0}, {}}}, 1); });
  refused([&] { registry.add_tree({.error = -1}, 1); });
  refused([&] { registry.add_slices({}, 1); });
  refused([&] { registry.move(group, {{{nan, 0, 0, 0}}}); });
  refused([&] { registry.set_settings({.detail = 0}); });
  refused([&] { registry.commit(LoadId{1}, {.extent = Box{{nan, 0, 0}, {}}}); });
  refused([&] { registry.evaluate({.time = nan}); });
  const Camera sound = camera;
  for (const Camera& bad : {Camera{.eye = {nan, 0, 0}}, Camera{.forward = {}},
                            Camera{.up = {0, 0, 1}}, Camera{.fov_y = 4}, Camera{.near_plane = 0}}) {
    camera = bad;
    camera.width = camera.height = 100;
    refused([&] { step(); });
  }
  EXPECT_THROW(registry.poll(0), std::logic_error);
  camera = sound;
  EXPECT_TRUE(registry.quiescent());
  EXPECT_EQ(step().wanted_bytes, 100);
}

TEST_F(Scene, NestingPastTheLimitIsRefused) {
  NodeId parent = kScene;
  for (std::uint32_t depth = 1; depth < kMaxDepth; ++depth) {
    parent = registry.add_partition({}, {parent});
  }
  EXPECT_THROW(registry.add_partition({}, {parent}), std::invalid_argument);
  EXPECT_EQ(step().state, State::settled);
}

}  // namespace
}  // namespace lodestream::lod
