// The four indices, requests, failures, and what is shown while a slice changes.

#include "lod/rig.hpp"

namespace lodestream::lod {
namespace {

using testing::IsEmpty;

struct Ladder : testing::Test, Rig {
  NodeId group = registry.add_group(ladder());

  void show(int level) {
    want(level);
    settle();
  }
};

TEST_F(Ladder, DesiredIsRecordedBeforeAnythingIsReady) {
  want(3);
  step();
  EXPECT_EQ(why(group).desired, 3);
  EXPECT_EQ(why(group).aspiration, 0);
  EXPECT_EQ(why(group).displayed, 0);
  EXPECT_FALSE(why(group).held);
  EXPECT_EQ(why(group).reason, Reason::loading);
  EXPECT_THAT(shown(), IsEmpty());
}

TEST_F(Ladder, TheEagerAndDesiredLevelsLoadAtOnceAndNoOthers) {
  want(3);
  step();
  EXPECT_EQ(started(), (Keys{0, 3}));
  EXPECT_EQ(pool.resident(), 900);
  EXPECT_THAT(step().load, IsEmpty());
}

TEST_F(Ladder, TheAspirationTakesTheReadyLevelNearestToTheDesiredOne) {
  show(1), show(2), show(0);
  want(3);
  step();
  EXPECT_EQ(why(group).aspiration, 2);
  EXPECT_EQ(shown(), Keys{2});
}

TEST_F(Ladder, ALandedLoadIsNotQuiescentBeforeTheSwap) {
  show(0);
  EXPECT_TRUE(registry.quiescent());
  want(3);
  step();
  land(3);
  EXPECT_EQ(shown(), Keys{0});
  EXPECT_EQ(why(group).aspiration, 0);
  EXPECT_FALSE(registry.quiescent());
  EXPECT_EQ(step().state, State::settled);
  EXPECT_EQ(shown(), Keys{3});
  EXPECT_EQ(why(group).reason, Reason::picked);
  EXPECT_TRUE(registry.quiescent());
}

TEST_F(Ladder, AFrameWithoutAViewportOrTwoDimensionsIsSkipped) {
  show(1);
  want(3);
  camera.width = 0;
  EXPECT_TRUE(step().skipped);
  camera.width = 1000;
  registry.set_displayed_dimensions(std::array{0U});
  EXPECT_TRUE(step().skipped);
  EXPECT_THAT(running, IsEmpty());
  EXPECT_EQ(why(group).desired, 1);
  EXPECT_EQ(shown(), Keys{1});
}

TEST(EmptyScene, IsSkippedAndQuiescent) {
  Rig rig;
  EXPECT_TRUE(rig.step().skipped);
  EXPECT_THAT(rig.shown(), IsEmpty());
  EXPECT_TRUE(rig.registry.quiescent());
}

TEST_F(Ladder, SwitchingLevelsFreesNothing) {
  show(3), show(1), show(0);
  EXPECT_EQ(releases, 0);
  want(3);
  EXPECT_THAT(step().load, IsEmpty());
}

TEST_F(Ladder, ALoadThatNothingWantsIsCancelledAndKeepsItsBytesUntilItEnds) {
  show(0);
  want(3);
  step();
  want(0);
  step();
  EXPECT_EQ(cancelled, Keys{3});
  EXPECT_EQ(pool.resident(), 900);
  EXPECT_EQ(plan->state, State::loading);
  abandon(3);
  EXPECT_EQ(step().state, State::settled);
  EXPECT_EQ(released(), Keys{3});
  EXPECT_EQ(pool.resident(), 100);
}

TEST(Requests, EmptyRegionsGoFirstThenErrorPerByteThenPrefetch) {
  Rig rig;
  Group heavy = ladder(10);
  heavy.levels[1].leaf->bytes = 5000;
  rig.registry.add_group(heavy);
  rig.registry.add_group(ladder(20));
  rig.settle();
  rig.registry.add_leaf({.key = 30, .bytes = 1'000'000});
  rig.want(2);
  rig.upcoming = rig.camera;
  rig.want(1);
  rig.step();
  EXPECT_EQ(rig.started(), (Keys{30, 21, 11, 12, 22}));
  EXPECT_FALSE(rig.running[11].prefetch);
  EXPECT_TRUE(rig.running[22].prefetch);
}

TEST(Requests, BeyondTheLimitWaitAndReserveNothing) {
  Rig rig({.max_loads = 1});
  rig.registry.add_group(ladder());
  rig.want(3);
  rig.step();
  EXPECT_EQ(rig.pool.resident(), 100);
  rig.land(0);
  rig.step();
  EXPECT_EQ(rig.started(), Keys{3});
}

TEST_F(Ladder, IncrementsShowFromTheFirstAndAreBrightenedUntilComplete) {
  step();
  land(0, {.count = 1, .complete = false, .energy = 0.05F});
  EXPECT_EQ(step().state, State::loading);
  EXPECT_FLOAT_EQ(draw(0).brightness, 10);
  EXPECT_EQ(running[0].increment, 1);
  land(0, {.count = 5, .increments_left = true, .energy = 0.5F});
  EXPECT_EQ(step().state, State::loading);
  EXPECT_FLOAT_EQ(draw(0).brightness, 2);
  EXPECT_EQ(running[0].increment, 2);
  land(0, {.count = 9, .energy = 1.0F});
  EXPECT_EQ(step().state, State::settled);
  EXPECT_FLOAT_EQ(draw(0).brightness, 1);
  EXPECT_EQ(pool.resident(), 100);
}

TEST_F(Ladder, AFailedLoadIsRetriedAtDoublingIntervalsByItsOwnWakeUps) {
  show(0);
  want(3);
  step();
  int tries = 0;
  for (const Seconds pause : {0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 30.0, 30.0}) {
    fail(3);
    EXPECT_EQ(step().next_evaluation, time + pause);
    EXPECT_EQ(plan->state, ++tries < 3 ? State::loading : State::failed);
    EXPECT_EQ(why(group).reason, Reason::failed);
    EXPECT_EQ(pool.resident(), 100);
    EXPECT_THAT(step(pause - 0.125).load, IsEmpty());
    step(0.125);
    ASSERT_EQ(started(), Keys{3});
  }
  land(3, {.complete = false});
  EXPECT_EQ(step().state, State::loading);
  fail(3);
  EXPECT_EQ(step().next_evaluation, time + 0.5);
  EXPECT_EQ(shown(), Keys{3});
}

TEST_F(Ladder, AReleasedLevelForgetsItsFailure) {
  want(3);
  step();
  land(0), land(3, {.complete = false});
  step();
  fail(3);
  step();
  EXPECT_EQ(registry.failures().size(), 1);
  pool.set_budget(100);
  step();
  EXPECT_THAT(registry.failures(), IsEmpty());
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Ladder, AnArchiveFaultStopsItsDatasetUntilAnExplicitRetry) {
  registry.add_group(ladder(10));
  registry.add_group(ladder(20), {.dataset = 1});
  show(0);
  want(1);
  step();
  fail(1, Fault::archive);
  land_all();
  want(2);
  step(100);
  EXPECT_EQ(started(), Keys{22});
  EXPECT_EQ(plan->state, State::failed);
  EXPECT_EQ(plan->failure->cause, Failure::Cause::archive);
  EXPECT_EQ(plan->next_evaluation, kInfinity);
  ASSERT_EQ(registry.failures().size(), 1);
  EXPECT_EQ(registry.failures()[0].node, group);
  EXPECT_EQ(registry.failures()[0].level, 1);
  EXPECT_EQ(registry.failures()[0].reason, "no such chunk");

  EXPECT_TRUE(registry.retry(group, 1));
  step();
  EXPECT_EQ(started(), (Keys{2, 12, 1}));
  EXPECT_EQ(settle().state, State::settled);
}

TEST_F(Ladder, AnExplicitRetryIgnoresTheCooldownTheFaultAndHiding) {
  const NodeId other = registry.add_group(ladder(10));
  show(0);
  want(1);
  step();
  fail(1), fail(11, Fault::archive);
  step();
  registry.set_hidden(group, true);
  EXPECT_TRUE(registry.retry(group, 1));
  step();
  EXPECT_EQ(started(), Keys{1});
  EXPECT_TRUE(registry.retry(group, 1));
  EXPECT_THAT(step().load, IsEmpty());
  EXPECT_THAT(cancelled, IsEmpty());
  EXPECT_FALSE(registry.retry(other, 0));
  EXPECT_FALSE(registry.retry(other, 4));
  EXPECT_FALSE(registry.retry(NodeId{999}, 1));
}

/// Shows level 3, of 8,000 elements, with level 1 cached; then the slice changes at time 1.
struct Scrub : Ladder {
  Scrub() {
    version = 1;
    step(0);
    time = 0.5;
    show(1);
    want(3);
    step();
    land(3, {.count = 8000});
    step();
    version = 2;
    step(0.5);
  }
};

TEST_F(Scrub, TheEagerLevelFollowsAtOnceAndTheAspirationOnceTheViewHasSettled) {
  EXPECT_EQ(started(), Keys{0});
  EXPECT_EQ(running[0].version, 2);
  EXPECT_DOUBLE_EQ(plan->next_evaluation, 1.13);
  EXPECT_THAT(step(0.129).load, IsEmpty());
  step(0.002);
  EXPECT_EQ(started(), Keys{3});  // Level 1 stays stale.
  EXPECT_EQ(pool.resident(), 1100);
}

TEST_F(Scrub, EachNewVersionRestartsTheSettleClock) {
  version = 3;
  step(0.1);
  EXPECT_THAT(step(0.1).load, IsEmpty());
  EXPECT_THAT(step(0.04).load, testing::SizeIs(1));
}

TEST_F(Scrub, ANewSceneRestartsTheSettleClock) {
  land_all();
  registry.remove(group);
  registry.add_group(ladder());
  step(10);
  land(0), land(3, {.complete = false});
  EXPECT_THAT(step(0.1).load, IsEmpty());
  EXPECT_THAT(step(0.04).load, testing::SizeIs(1));
}

TEST_F(Scrub, APlayingDimensionCountsAsSettledAndOutdatedLazyLoadsAreCancelled) {
  playing = true;
  step();
  EXPECT_EQ(started(), Keys{3});
  version = 3;
  step();
  EXPECT_EQ(cancelled, Keys{3});
}

TEST_F(Scrub, TheFallbackIsTheCoarsestFreshLevelOrElseTheCoarsestReady) {
  EXPECT_EQ(shown(), Keys{0});  // Stale, and of unknown count, so nothing is held.
  step(0.2);
  land(3, {.count = 8000});
  want(1);
  step();
  EXPECT_EQ(why(group).aspiration, 1);
  EXPECT_EQ(shown(), Keys{3});
  land(0);
  step();
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Scrub, AnEmptyLevelGivesWayToOneThatIsNotWithOneWarning) {
  step(0.2);
  land(0, {.count = 10}), land(3, {.count = 0});
  EXPECT_EQ(step().state, State::settled);
  EXPECT_EQ(shown(), Keys{0});
  version = 3;
  step(), step(0.2);
  land(0, {.count = 10}), land(3, {.count = 0});
  step();
  EXPECT_EQ(warnings, 1);
  version = 4;
  step(), step(0.2);
  land(0, {.count = 0}), land(3, {.count = 0});
  step();
  EXPECT_EQ(shown(), Keys{3});
}

TEST_F(Ladder, WithoutVersionsAnEmptyLevelIsShown) {
  want(3);
  step();
  land(0, {.count = 10}), land(3, {.count = 0});
  step();
  EXPECT_EQ(shown(), Keys{3});
}

/// Shows level 3, of 8,000 elements, above a level 0 of `count`; then the slice changes at time 1.
struct Hold : Ladder {
  void scrub_with_fallback(std::optional<std::uint64_t> count) {
    version = 1;
    want(3);
    step();
    land(0, {.count = count}), land(3, {.count = 8000});
    step();
    version = 2;
    step(1);
    land(0, {.count = count});
    step();
  }
};

TEST_F(Hold, KeepsAStaleLevelForAQuarterOfASecondAboveAFallbackOfLessThanHalf) {
  scrub_with_fallback(3999);
  EXPECT_EQ(shown(), Keys{3});
  EXPECT_EQ(why(group).reason, Reason::held);
  EXPECT_EQ(step(0.249).next_evaluation, 1.25);
  EXPECT_EQ(shown(), Keys{3});
  time = 1.25;
  step();
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Hold, DoesNotStartAboveAFallbackOfHalf) {
  scrub_with_fallback(4000);
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Hold, DoesNotStartAboveAFallbackOfUnknownCount) {
  scrub_with_fallback(std::nullopt);
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Hold, IsNotGivenToALockedGroup) {
  registry.lock(group, 3);
  scrub_with_fallback(10);
  EXPECT_EQ(shown(), Keys{0});
}

TEST_F(Hold, IsGivenOncePerScrubAndAgainAfterAFreshAspiration) {
  scrub_with_fallback(10);
  for (int i = 1; i <= 4; ++i) {
    ++*version;
    step(0.1);
    EXPECT_EQ(shown(), Keys{i <= 2 ? 3U : 0U});
  }
  step(0.2);
  land(3, {.count = 8000});
  step();
  ++*version;
  step(0.1);
  EXPECT_EQ(shown(), Keys{3});
}

TEST_F(Hold, SurvivesLookingAwayAndBack) {
  scrub_with_fallback(10);
  camera.eye[0] = 50;
  step(0.05);
  EXPECT_EQ(why(group).displayed, 0);
  EXPECT_EQ(why(group).aspiration, 0);
  EXPECT_EQ(why(group).held, 3);
  camera.eye[0] = 0;
  step(0.05);
  EXPECT_EQ(shown(), Keys{3});
}

TEST_F(Hold, EndsInTheFallbackIfTheFirstIncrementIsThinner) {
  scrub_with_fallback(1000);
  step(0.2);
  land(3, {.count = 400, .complete = false});
  step();
  EXPECT_EQ(shown(), Keys{0});
  land(3, {.count = 1000, .complete = false});
  step();
  EXPECT_EQ(shown(), Keys{3});
}

/// What is shown when `level` commits against a level 2 of 1,000 splats.
Key gated(int level, const Commit& commit, Element element = Element::splats,
          void (*then)(Rig&, NodeId) = nullptr) {
  Rig rig;
  Group group = ladder();
  for (Level& each : group.levels) each.leaf->element = Element::splats;
  group.levels[level].leaf->element = element;
  const NodeId node = rig.registry.add_group(group);
  rig.version = 1;
  rig.want(2);
  rig.step();
  rig.land(0), rig.land(2, {.count = 1000});
  rig.step(1);
  rig.want(level);
  rig.step();
  rig.land(level, commit);
  rig.step();
  if (then != nullptr) then(rig, node);
  rig.step(100);
  return rig.shown().at(0);
}

TEST(Gate, MatchesTheWorkedCases) {
  EXPECT_EQ(gated(3, {.count = 400, .complete = false, .energy = 0.59F}), 2);
  EXPECT_EQ(gated(3, {.count = 400, .complete = false, .energy = 0.6F}), 3);
  EXPECT_EQ(gated(3, {.count = 999, .complete = false}), 2);
  EXPECT_EQ(gated(3, {.count = 1000, .complete = false}), 3);
  EXPECT_EQ(gated(1, {.count = 200, .complete = false, .energy = 0.95F}), 2);
  EXPECT_EQ(gated(1, {.count = 250}), 1);
  EXPECT_EQ(gated(3, {.count = 10, .complete = false}, Element::points), 3);
}

TEST(Gate, OpensForAnUnknownCountAFailureALockOrAStalePreviousLevel) {
  const Commit thin{.count = 10, .complete = false};
  EXPECT_EQ(gated(3, {.complete = false}), 3);
  EXPECT_EQ(gated(3, thin, Element::splats, [](Rig& rig, NodeId) { rig.fail(3); }), 3);
  EXPECT_EQ(gated(3, thin, Element::splats, [](Rig& r, NodeId n) { r.registry.lock(n, 3); }), 3);
  const auto reslice = [](Rig& rig, NodeId) {
    rig.version = 2;
    rig.step();
    rig.abandon(3);
    rig.step(1);
    rig.land(3, {.count = 10, .complete = false});
  };
  EXPECT_EQ(gated(3, thin, Element::splats, reslice), 3);
}

TEST(Gate, ReadsCommitsOnlyAndLetsTheAspirationStreamOn) {
  EXPECT_EQ(gated(3, {.count = 10, .increments_left = true}), 3);
  const auto check = [](Rig& rig, NodeId node) {
    EXPECT_EQ(rig.running.at(3).increment, 1);
    EXPECT_EQ(rig.why(node).reason, Reason::held);
    EXPECT_EQ(rig.plan->state, State::loading);
  };
  EXPECT_EQ(gated(3, {.count = 10, .complete = false}, Element::splats, check), 2);
}

}  // namespace
}  // namespace lodestream::lod
