// Boxes, metrics, picks and thresholds.

#include <hwy/targets.h>

#include <numbers>

#include "lod/rig.hpp"

namespace lodestream::lod {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr Box kCube{{-1, -1, -1}, {1, 1, 1}};
constexpr std::array kThresholds{0.0, 0.125, 0.25, 0.5};

Camera wide(double z) {
  return {.eye = {0, 0, z}, .fov_y = std::numbers::pi / 2, .width = 1600, .height = 800};
}

Camera flat(double z, double half_height) {
  Camera camera = wide(z);
  camera.projection = Projection::orthographic;
  camera.half_height = half_height;
  return camera;
}

/// The box that `flat(1, 1)` projects onto this rectangle.
Box rectangle(double x0, double x1, double y0, double y1) {
  return {{2 * x0, y0, 0}, {2 * x1, y1, 0}};
}

TEST(Metrics, MatchTheWorkedCasesOnEveryInstructionSet) {
  struct Case {
    const char* name;
    Box box;
    Camera camera;
    double area, coverage;
  };
  const std::vector<Case> cases{
      {"centred", rectangle(-0.5, 0.5, -0.5, 0.5), flat(1, 1), 0.25, 2.2361},
      {"overfilling", rectangle(-3, 3, -2, 2), flat(1, 1), 1, 12.6491},
      {"a corner", rectangle(0.8, 3, 0.8, 3), flat(1, 1), 0.01, 4.9193},
      {"a sliver", rectangle(0.999, 3, -1, 1), flat(1, 1), 0.0005, 4.4739},
      {"a line", rectangle(-0.8, 0.8, 0, 0), flat(1, 1), 0.8, 3.2},
      {"a thin strip", rectangle(-0.8, 0.8, 0, 0.001), flat(1, 1), 0.4, 3.2},
      {"a strip", rectangle(-0.8, 0.8, 0, 0.002), flat(1, 1), 0.0008, 3.2},
      {"a line beside", rectangle(1.2, 2, 0, 0), flat(1, 1), 0, 1.6},
      {"a point", rectangle(0, 0, 0, 0), flat(1, 1), 0, 0},
      {"a cube from 3", kCube, wide(3), 0.125, 1.4142},
      {"a cube from 2", kCube, wide(2), 0.5, 2.8284},
      {"inside a cube, orthographic", kCube, flat(0, 4), 0.03125, 0.7071}};
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const Case& c : cases) {
      EXPECT_NEAR(measure(Selector::screen_area, c.box, c.camera), c.area, 1e-9) << c.name;
      EXPECT_NEAR(measure(Selector::coverage, c.box, c.camera), c.coverage, 1e-4) << c.name;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Metrics, AreInfiniteForABoxThatReachesThePlaneOfTheEye) {
  for (const Selector selector : {Selector::screen_area, Selector::coverage}) {
    EXPECT_EQ(measure(selector, kCube, wide(0)), kInfinity);
    EXPECT_EQ(measure(selector, {{50, 0, -1}, {51, 1, 0}}, wide(0)), kInfinity);
    EXPECT_LT(measure(selector, kCube, wide(1.001)), kInfinity);  // Nearer than the near plane.
  }
}

TEST(Metrics, ScreenAreaIgnoresThePixelSizeOfTheViewport) {
  Camera small = wide(3);
  small.width = 16, small.height = 8;
  EXPECT_NEAR(measure(Selector::screen_area, kCube, small), 0.125, 1e-12);
}

TEST(Metrics, FootprintIsPixelsPerUnitAtTheNearestPoint) {
  // At 90 degrees, half the viewport's 800 pixels span as many units as the distance.
  EXPECT_NEAR(measure(Selector::footprint, kCube, wide(5)), 400.0 / 4, 1e-9);
  EXPECT_NEAR(measure(Selector::footprint, {{3, 0, -9}, {5, 1, -4}}, wide(0)), 400.0 / 5, 1e-9);
  EXPECT_NEAR(measure(Selector::footprint, kCube, wide(0)), 400 / 0.01, 1e-6);
  EXPECT_NEAR(measure(Selector::footprint, kCube, flat(50, 4)), 400.0 / 4, 1e-9);
}

TEST(Boxes, TakeTheFirstThreeDisplayedDimensions) {
  const Bounds bounds{{1, 2, 3, 4}, {5, 6, 7, 8}};
  const auto box = displayed_box(bounds, std::array{3U, 0U, 9U, 1U});
  EXPECT_EQ(box->min, (Vec3{4, 1, 0}));
  EXPECT_EQ(box->max, (Vec3{8, 5, 0}));
  EXPECT_EQ(displayed_box(bounds, std::array{1U, 2U})->max, (Vec3{6, 7, 0}));
  EXPECT_FALSE(displayed_box({}, std::array{0U}));
  EXPECT_FALSE(displayed_box({{0, 0}, {1}}, std::array{0U}));
}

TEST(Boxes, FollowTheDisplayedDimensionsWhileRunning) {
  Rig rig;
  rig.zoom(0.01);
  const NodeId group = rig.registry.add_group(ladder(0, {{-1, -1, 0, -3}, {1, 1, 0, 3}}));
  rig.step();
  EXPECT_NEAR(rig.why(group).metric, 0.01, 1e-12);
  rig.registry.set_displayed_dimensions(std::array{3U, 1U});
  rig.step();
  EXPECT_NEAR(rig.why(group).metric, 0.03, 1e-12);
}

TEST(Boxes, UniteAllLevelsAndPassThroughTheTransform) {
  Rig rig;
  rig.zoom(0.01);
  Group group = ladder();
  group.levels[1].position_bounds = {};
  group.levels[1].center_bounds = square(2);
  group.levels[2].position_bounds = {{-90, -90, -90}, {90}};
  const NodeId plain = rig.registry.add_group(group);
  const double c = std::sqrt(0.5);
  const NodeId layer =
      rig.registry.add_partition({}, {.transform = {{{c, -c, 0, 0}, {c, c, 0, 0}, {0, 0, 1, 0}}}});
  const NodeId turned = rig.registry.add_group(
      ladder(10), {.parent = layer, .transform = {{{2, 0, 0, 1}, {0, 2, 0, 0}, {0, 0, 1, 0}}}});
  rig.step();
  EXPECT_NEAR(rig.why(plain).metric, 0.02, 1e-12);
  EXPECT_NEAR(rig.why(turned).metric, 0.08, 1e-12);
  rig.registry.move(layer, kIdentity);
  rig.step();
  EXPECT_NEAR(rig.why(turned).metric, 0.04, 1e-12);
}

TEST(Boxes, AGroupWithoutOneKeepsItsDefaultLevel) {
  Rig rig;
  Group group = ladder(0, {});
  group.default_level = 1;
  rig.registry.add_group(group);
  rig.want(3);
  rig.settle();
  EXPECT_EQ(rig.shown(), Keys{1});
}

Group with_robust(Group group, const Bounds& robust) {
  for (Level& level : group.levels) level.lod_bounds = robust;
  return group;
}

TEST(RobustBounds, FeedTheMetricButNotTheFrustum) {
  Rig rig;
  rig.zoom(0.01);
  Group group = with_robust(ladder(0, {{-1, -1, 0}, {99, 1, 0}}), square());
  const NodeId by_area = rig.registry.add_group(group);
  group.selector = Selector::coverage;
  for (Level& level : group.levels) level.leaf->key += 10;
  const NodeId by_coverage = rig.registry.add_group(group);
  rig.step();
  EXPECT_NEAR(rig.why(by_area).metric, 0.01, 1e-12);
  EXPECT_NEAR(rig.why(by_coverage).metric, std::hypot(100, 100) / 500, 1e-12);
  EXPECT_EQ(rig.warnings, 0);
  rig.camera.eye[0] = 80;
  rig.settle();
  EXPECT_EQ(rig.why(by_area).reason, Reason::picked);
}

TEST(RobustBounds, NeverRaiseTheScreenArea) {
  Rig rig;
  rig.zoom(0.01);
  const NodeId group = rig.registry.add_group(with_robust(ladder(), {{-1, 0, 0}, {1, 0, 0}}));
  rig.step();
  EXPECT_NEAR(rig.why(group).metric, 0.01, 1e-12);  // The line alone would score 0.1.
}

TEST(RobustBounds, AreDroppedWithAWarningUnlessSound) {
  for (const Bounds& bad : {Bounds{{0, 0}, {1, 1}}, Bounds{{kNotANumber, 0, 0}, {1, 1, 0}},
                            Bounds{{1, 0, 0}, {0, 1, 0}}, Bounds{{0, 0, 0}, {1.5, 1, 0}}}) {
    Rig rig;
    const NodeId group = rig.registry.add_group(with_robust(ladder(), bad));
    ASSERT_EQ(rig.step().warnings.size(), 1);
    EXPECT_EQ(rig.plan->warnings[0].node, group);
    EXPECT_NEAR(rig.why(group).metric, 0.09, 1e-12);
  }
}

TEST(RobustBounds, ALevelWithoutThemGivesItsFullBoundsAndAWarning) {
  Rig rig;
  Group group = with_robust(ladder(), {{0, 0, 0}, {1, 1, 0}});
  group.levels[2].lod_bounds = {};
  const NodeId node = rig.registry.add_group(group);
  EXPECT_EQ(rig.step().warnings.size(), 1);
  EXPECT_NEAR(rig.why(node).metric, 0.09, 1e-12);
}

TEST(Pick, MatchesTheWorkedCases) {
  EXPECT_EQ(pick_level(kThresholds, 0.125, 0), 1);  // Equality passes.
  EXPECT_EQ(pick_level(kThresholds, 0.6, 0), 3);    // Upgrades skip levels.
  EXPECT_EQ(pick_level(kThresholds, 0.475, 3), 3);  // On the limit, not below it.
  EXPECT_EQ(pick_level(kThresholds, 0.474, 3), 2);
  EXPECT_EQ(pick_level(kThresholds, 0.24, 2), 2);
  EXPECT_EQ(pick_level(kThresholds, 0.24, 3), 1);  // Only the anchor's own margin counts.
  EXPECT_EQ(pick_level(kThresholds, 0.112, 1), 0);
  EXPECT_EQ(pick_level(kThresholds, 0.113, 1), 1);
}

TEST(Pick, TakesAnyMetricAndAnyLadder) {
  EXPECT_EQ(pick_level(kThresholds, kInfinity, 0), 3);
  EXPECT_EQ(pick_level(kThresholds, kNotANumber, 2), 2);
  EXPECT_EQ(pick_level(kThresholds, -1, 0), 0);
  EXPECT_EQ(pick_level(kThresholds, 0.49, 99), 3);
  EXPECT_EQ(pick_level(kThresholds, 0.49, 3, 0), 2);
  EXPECT_EQ(pick_level(std::array{0.0, 9.0, 1.0}, 5, 0), 0);
  EXPECT_FALSE(pick_level({}, 1, 0));
}

TEST(Pick, OfARegistryFollowsPickLevelOnALongLadder) {
  Group group{.selector = Selector::screen_area};
  std::vector<double> thresholds;
  for (Key level = 0; level < 300; ++level) {
    thresholds.push_back(static_cast<double>(level) / 300);
    group.levels.push_back({Leaf{level, 1}, thresholds.back(), 0, square()});
  }
  Rig rig;
  const NodeId node = rig.registry.add_group(group);
  std::size_t expected = 0;
  for (int frame = 0; frame < 500; ++frame) {
    rig.zoom(0.5 + 0.49 * std::sin(frame * frame * 1e-4) + 0.002 * std::sin(frame * 2.0));
    rig.step();
    expected = *pick_level(thresholds, rig.why(node).metric, expected);
    ASSERT_EQ(rig.why(node).pick, expected);
  }
}

TEST(Pick, StartsFromTheDefaultLevelAndDoesNotDependOnWhatIsLoaded) {
  Rig rig;
  Group group = ladder();
  group.default_level = 2;
  const NodeId node = rig.registry.add_group(group);
  rig.zoom(0.24);
  rig.step();
  EXPECT_EQ(rig.why(node).pick, 2);
  rig.zoom(0.51);
  rig.step();
  rig.zoom(0.48);
  rig.step();
  EXPECT_EQ(rig.why(node).pick, 3);
}

TEST(Pick, DetailScalesEachSelectorByItsOwnPower) {
  Rig rig({.detail = 2});
  rig.zoom(0.04);
  Group group = ladder();
  const NodeId area = rig.registry.add_group(group);
  group.selector = Selector::coverage;
  const NodeId coverage = rig.registry.add_group(group);
  // 100 pixels a unit: errors of 4, 2, 1 and 0.5 pixels, against a tolerance of 0.75.
  group.selector = Selector::footprint;
  for (int level = 0; level < 4; ++level) group.levels[level].error = std::ldexp(0.04, -level);
  const NodeId footprint = rig.registry.add_group(group);
  rig.step();
  EXPECT_NEAR(rig.why(area).metric, 4 * 0.04, 1e-12);
  EXPECT_NEAR(rig.why(coverage).metric, 2 * std::hypot(200, 200) / 500, 1e-12);
  EXPECT_EQ(rig.why(footprint).pick, 3);
  rig.registry.set_settings({});
  rig.step();
  EXPECT_EQ(rig.why(footprint).pick, 2);
  rig.registry.move(footprint, {{{0.5, 0, 0, 0}, {0, 0.5, 0, 0}, {0, 0, 0.5, 0}}});
  rig.step();
  EXPECT_EQ(rig.why(footprint).pick, 1);
}

auto derived(std::size_t levels, const LadderContext& context = {}) {
  return derive_ladder(std::vector<std::uint64_t>(levels, 7), context).thresholds;
}

TEST(Thresholds, HalveDownFromTheAnchor) {
  EXPECT_THAT(derived(1), ElementsAre(0));
  EXPECT_THAT(derived(2), ElementsAre(0, 0.5));
  EXPECT_THAT(derived(4), ElementsAre(0, 0.125, 0.25, 0.5));
  EXPECT_THAT(derived(5), ElementsAre(0, 0.0625, 0.125, 0.25, 0.5));
  EXPECT_THAT(derived(1, {true}), ElementsAre(0));
  EXPECT_THAT(derived(2, {true}), ElementsAre(0, 1));
  EXPECT_THAT(derived(4, {true}), ElementsAre(0, 0.25, 0.5, 1));
  EXPECT_THAT(derived(5, {true}), ElementsAre(0, 0.125, 0.25, 0.5, 1));
  EXPECT_EQ(derive_ladder(std::vector<std::uint64_t>{0, 9}).selector, "screen-area");
  EXPECT_THROW(derived(0), std::invalid_argument);
  EXPECT_THROW((void)derive_ladder(std::vector<std::uint64_t>{9, 0}), std::invalid_argument);
}

TEST(Thresholds, APartitionOfOnePartIsAWholeObject) {
  EXPECT_THAT(derived(2, {true, 1}), ElementsAre(0, 0.5));
  EXPECT_TRUE(review_ladder({true}, 1));
  EXPECT_FALSE(review_ladder({true}, 2));
  EXPECT_FALSE(review_ladder({true, 1}, 1));
}

TEST(Thresholds, AnAuthorsAreKeptAndValidated) {
  const StoredLadder kept = author_ladder(std::array{0.0, 0.3, 4.0}, 3);
  EXPECT_THAT(kept.thresholds, ElementsAre(0, 0.3, 4));
  EXPECT_EQ(kept.selector, "coverage");
  EXPECT_THROW((void)author_ladder(std::array{0.0, 0.3}, 3), std::invalid_argument);
  EXPECT_THROW((void)author_ladder(std::array{0.0, 4.1}, 2), std::invalid_argument);
}

TEST(Thresholds, ValidationReportsTheFirstFailure) {
  StoredLadder ladder{.selector = "pixels", .default_level = 3};
  const auto expect_fault = [&](const char* words) {
    EXPECT_THAT(validate_ladder(ladder), Optional(HasSubstr(words)));
  };
  expect_fault("no levels");
  ladder.thresholds = {std::nullopt, 0.1, 2};
  expect_fault("default_level");
  ladder.default_level.reset();
  expect_fault("selector");
  ladder.selector = "screen-area";
  expect_fault("level 0 is missing");
  ladder.thresholds[0] = kInfinity;
  expect_fault("level 0 is not finite");
  ladder.thresholds[0] = -1;
  expect_fault("level 0 is outside [0, 1]");
  ladder.thresholds[0] = 0.1;
  expect_fault("level 0 is not 0");
  ladder.thresholds = {0, 0, 2};
  expect_fault("level 1 does not rise");
  ladder.thresholds[1] = 1;
  expect_fault("level 2 is outside [0, 1]");
  ladder.selector.reset();
  EXPECT_FALSE(validate_ladder(ladder));
}

TEST(Thresholds, AReaderRepairsInsteadOfRefusing) {
  const RepairedLadder repaired = repair_ladder({"pixels", 9.5, {0.5, std::nullopt, 7, 0}});
  EXPECT_EQ(repaired.selector, Selector::coverage);
  EXPECT_EQ(repaired.default_level, 3);
  EXPECT_THAT(repaired.thresholds, ElementsAre(0, 0, 0.5, 7));
  EXPECT_THAT(repaired.order, ElementsAre(1, 3, 0, 2));
  EXPECT_EQ(repaired.warnings.size(), 1);
  EXPECT_EQ(repaired.errors.size(), 1);

  const RepairedLadder sound = repair_ladder({"screen-area", 1.9, {0, 0.25, 0.5}});
  EXPECT_EQ(sound.selector, Selector::screen_area);
  EXPECT_EQ(sound.default_level, 1);
  EXPECT_TRUE(sound.warnings.empty() && sound.errors.empty());
  EXPECT_EQ(repair_ladder({{}, kNotANumber, {0, 1}}).default_level, 0);
}

TEST(Thresholds, OldPixelSizesAreDividedByTheirLargest) {
  const RepairedLadder old = repair_ladder({.min_pixel_sizes = {50, 100, 400}});
  EXPECT_THAT(old.thresholds, ElementsAre(0.125, 0.25, 1));
  EXPECT_EQ(old.warnings.size(), 1);
  EXPECT_EQ(repair_ladder({.min_pixel_sizes = {-1, 100}}).errors.size(), 2);
}

TEST(Extrapolation, CarriesOnTheCamerasMotion) {
  const Camera later = extrapolate(flat(10, 8), flat(9, 4), 2);
  EXPECT_EQ(later.eye, (Vec3{0, 0, 7}));
  EXPECT_EQ(later.forward, (Vec3{0, 0, -1}));
  EXPECT_DOUBLE_EQ(later.half_height, 1);
}

}  // namespace
}  // namespace lodestream::lod
