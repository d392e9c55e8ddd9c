// Time series: one tree for each slice.

#include "lod/rig.hpp"

namespace lodestream::lod {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

constexpr double kFullyOpen = 0.25;  // The zoom at which a default quadtree is fully open.

/// Slices with keys from 0, 100 and so on to 900, and an empty one.
/// The first shows its 16 finest nodes.
struct Slices : testing::Test, Rig {
  NodeId layer{};

  Slices() {
    std::vector<TreeNode> roots;
    for (Key offset = 0; offset < 1000; offset += 100) {
      roots.push_back(trees.emplace_back(Quadtree{.offset = offset}).node());
    }
    roots.emplace_back();
    layer = registry.add_slices(roots, 3);
    registry.set_settings({});
    zoom(kFullyOpen);
    settle(), step(1);
  }
  void go_to(std::uint32_t slice, Seconds elapsed = 0) {
    slices = {{layer, slice}};
    step(elapsed);
  }
};

TEST_F(Slices, OnlyTheChosenSliceIsReadAndACachedOneShowsAtOnce) {
  EXPECT_EQ(loads, 21);
  const Keys first = shown();
  go_to(1);
  settle(), step(1);
  EXPECT_EQ(shown().front(), 116);
  go_to(0);
  EXPECT_EQ(shown(), first);
  EXPECT_EQ(plan->state, State::settled);
  EXPECT_EQ(registry.readout(layer), "L3/3");
  EXPECT_THROW(go_to(11), std::invalid_argument);
}

TEST_F(Slices, TheWholeOldSliceIsHeldBrieflyWhileTheNewHasLessThanHalf) {
  const Keys first = shown();
  go_to(1);
  land(101);
  step(0.1);
  EXPECT_EQ(shown(), first);
  EXPECT_EQ(why(layer).reason, Reason::held);
  EXPECT_EQ(plan->next_evaluation, 1.25);
  step(0.2);
  EXPECT_EQ(shown(), Keys{101});
}

TEST_F(Slices, TheOldSliceStaysUntilSomethingOfTheNewIsThere) {
  const Keys first = shown();
  go_to(1), go_to(2, 5);
  EXPECT_EQ(shown(), first);
  EXPECT_THAT(cancelled, IsEmpty());
  go_to(3);
  EXPECT_EQ(cancelled, Keys{201});
}

TEST_F(Slices, ADragThatOutrunsTheLoadsShowsLiveRootsAndAPauseRefines) {
  std::map<Key, int> age;
  Keys seen;
  for (std::uint32_t slice = 1; slice <= 9; ++slice) {
    // A load takes three steps of the drag.
    for (const auto& [key, load] : std::map(running)) {
      if (std::ranges::count(cancelled, key) > 0) {
        abandon(key);
      } else if (++age[key] == 3) {
        land(key);
      }
    }
    go_to(slice, 0.1);
    seen.push_back(shown().front());
    EXPECT_EQ(plan->state, State::loading);
  }
  EXPECT_EQ(seen, (Keys{16, 16, 16, 101, 101, 101, 401, 401, 401}));
  settle(), step(1);
  EXPECT_THAT(shown(), SizeIs(16));
  EXPECT_EQ(shown().front(), 916);
  EXPECT_EQ(plan->state, State::settled);
}

TEST_F(Slices, AnEmptyOneShowsAtOnceAndLoadsNothing) {
  go_to(10);
  EXPECT_THAT(shown(), IsEmpty());
  EXPECT_THAT(started(), IsEmpty());
  EXPECT_EQ(plan->state, State::settled);
  go_to(1), land(101), step();
  EXPECT_EQ(shown(), Keys{101});
}

TEST_F(Slices, VisitedOnesStayCachedWithinTheBudget) {
  pool.set_budget(3 * 2100);
  for (const std::uint32_t slice : {1, 2, 0, 1, 2}) go_to(slice, 1), settle();
  EXPECT_EQ(loads, 3 * 21);
  go_to(3, 1);
  EXPECT_EQ(settle().state, State::settled);
  EXPECT_EQ(pool.resident(), 3 * 2100);
}

TEST_F(Slices, TheNextOneCanBePrefetched) {
  const SliceChoice next{layer, 2};
  const std::array views{View{camera}, View{camera, {&next, 1}}};
  const Plan& ahead = registry.evaluate({time, {&views[0], 1}, {&views[1], 1}});
  EXPECT_EQ(ahead.state, State::settled);
  ASSERT_THAT(ahead.load, SizeIs(1));
  EXPECT_EQ(ahead.load[0].key, 201);
}

TEST_F(Slices, ALockHoldsInEverySlice) {
  registry.lock(layer, 1);
  go_to(2);
  settle();
  EXPECT_EQ(shown(), (Keys{204, 205, 206, 207}));
}

TreeNode lone_root(Key key) {
  return Quadtree{.levels = 1, .offset = key - 1}.node();
}

TEST(Playing, EachFrameOfAFilmShowsOnlyItsOwnSliceWhichHasBeenPrefetched) {
  Rig rig({}, 3 * Quadtree::kNodeBytes, Mode::capture);
  std::vector<TreeNode> roots(kMaxLevels);
  for (Key slice = 1; slice < kMaxLevels; ++slice) {
    if (slice % 4 != 0) roots[slice] = lone_root(slice);
  }
  const NodeId layer = rig.registry.add_slices(roots, 1);
  rig.upcoming = rig.camera;
  for (std::uint32_t slice = kMaxLevels - 20; slice < kMaxLevels - 1; ++slice) {
    rig.slices = {{layer, slice}};
    rig.upcoming_slices = {{layer, slice + 1}};
    rig.advance(0.04);
    EXPECT_EQ(rig.poll().state, State::settled);
    EXPECT_EQ(rig.shown(), slice % 4 != 0 ? Keys{slice} : Keys{});
    rig.land_all();
  }
  EXPECT_EQ(rig.loads, 15);
}

TEST(Playing, OfManyLayersOnlyThoseOnASliceWithDataAreLoadedAndDrawn) {
  for (const Mode mode : {Mode::viewer, Mode::capture}) {
    Rig rig({}, kPlenty, mode);
    std::vector<NodeId> layers;
    for (Key key = 1; key <= 1000; ++key) {
      layers.push_back(rig.registry.add_slices(std::array{TreeNode{}, lone_root(key)}, 1));
    }
    for (const Key first : {500, 501, 7}) {
      rig.slices = {{layers[first], 1}, {layers[first - 1], 1}};
      EXPECT_EQ((mode == Mode::viewer ? rig.settle() : rig.film(0.04)).state, State::settled);
      EXPECT_EQ(rig.shown(), (Keys{first, first + 1}));
    }
    EXPECT_EQ(rig.loads, 5);
  }
}

}  // namespace
}  // namespace lodestream::lod
