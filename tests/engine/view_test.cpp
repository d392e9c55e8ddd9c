#include "lodestream/view.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <condition_variable>
#include <mutex>
#include <set>

#include "support/memory_source.hpp"
#include "support/slow_store.hpp"

namespace lodestream {
namespace {

constexpr int kSteps = 8;
constexpr int kSide = 96;
constexpr std::uint64_t kPointsPerStep = std::uint64_t{kSide} * kSide;

// In each of the first `kSteps` steps a square of points, whose red is 10 * (1 + the step). Any
// further step has one point.
testing::MemorySource squares(int steps) {
  struct Point {
    float position[3];
    std::uint8_t color[4];
    std::int32_t time;
  };
  std::vector<Point> points;
  for (int step = 0; step < steps; ++step) {
    const int side = step < kSteps ? kSide : 1;
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) {
        points.push_back({{float(x), float(y), 0}, {std::uint8_t(10 + 10 * step), 0, 0}, step});
      }
    }
  }
  Schema schema;
  schema.fields = {{"position", ScalarType::f32, 0, 3},
                   {"color", ScalarType::u8, 12, 3},
                   {"time", ScalarType::i32, 16}};
  schema.dimensions = {"time"};
  return {schema, points};
}

const testing::SlowStore& series() {
  static const testing::SlowStore store(squares(kSteps));
  return store;
}

// Storage that is as slow as a test says: each load waits for a permit.
class Gate {
 public:
  void pass() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return permits_ > 0; });
    --permits_;
    ++passed_;
  }
  void allow(int loads) {
    const std::scoped_lock lock(mutex_);
    permits_ = loads;
    changed_.notify_all();
  }
  int passed() {
    const std::scoped_lock lock(mutex_);
    return passed_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int permits_ = 0;
  int passed_ = 0;
};

// The test's own clock stands in for the wall's.
class Viewing : public ::testing::Test {
 public:
  static constexpr int kAll = 1'000'000;

  void TearDown() override { gate->allow(kAll); }

  ViewFrame draw(double later = 0) { return view.draw(now += later, pixels); }

  // Sleeps only as the view says, and leaves storage stopped.
  ViewFrame settle() {
    gate->allow(kAll);
    for (ViewFrame frame = draw();; frame = draw()) {
      if (frame.state != ViewState::loading && std::isinf(frame.next_draw)) {
        gate->allow(0);
        return frame;
      }
      if (std::isinf(frame.next_draw)) {
        if (!view.wait(30)) throw std::runtime_error("the view stopped short");
      } else if (!view.wait(0.002)) {
        now = std::max(now + 0.016, frame.next_draw);
      }
    }
  }

  void go_to(int step) { view.set_slice({"time", double(step)}); }

  void let_one_load_arrive() {
    gate->allow(1);
    ASSERT_TRUE(view.wait(30));
  }

  [[nodiscard]] std::set<int> steps_shown() const {
    std::set<int> steps;
    for (std::size_t red = 0; red < pixels.size(); red += 3) {
      if (pixels[red] != 0) steps.insert(pixels[red] / 10 - 1);
    }
    return steps;
  }

  static ViewOptions options() {
    ViewOptions options;
    options.width = options.height = 160;
    options.axes = {"x", "y"};
    options.eye_dome_lighting = false;
    options.threads = 1;
    return options;
  }

  std::shared_ptr<Gate> gate = std::make_shared<Gate>();
  Monitor monitor;
  View view{series().open([gate = gate](const std::string&) { gate->pass(); }), options(), monitor};
  std::vector<std::uint8_t> pixels = std::vector<std::uint8_t>(std::size_t{160} * 160 * 3);
  double now = 100;
};

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST_F(Viewing, NeverWaitsForStorageAndSettlesOnItsOwnWakeUps) {
  EXPECT_EQ(draw().state, ViewState::loading);
  EXPECT_THAT(steps_shown(), IsEmpty());
  const ViewFrame rest = settle();
  EXPECT_EQ(rest.state, ViewState::settled);
  EXPECT_EQ(rest.drawn, kPointsPerStep);
  EXPECT_THAT(steps_shown(), ElementsAre(0));
  EXPECT_EQ(draw(5).loads, 0);
}

TEST_F(Viewing, AStepKeepsTheFinePictureForAQuarterOfASecondRatherThanFlashCoarse) {
  settle();
  go_to(1);
  EXPECT_EQ(draw().drawn, kPointsPerStep);
  let_one_load_arrive();
  EXPECT_EQ(draw().drawn, kPointsPerStep);
  EXPECT_EQ(draw(0.24).drawn, kPointsPerStep);
  EXPECT_THAT(steps_shown(), ElementsAre(0));

  EXPECT_LT(draw(0.02).drawn, kPointsPerStep / 2);
  EXPECT_THAT(steps_shown(), ElementsAre(1));
}

TEST_F(Viewing, AStepThatLoadsInTimeGoesFromFineToFine) {
  settle();
  go_to(1);
  gate->allow(kAll);
  for (int turn = 0; turn < 5000 && !steps_shown().contains(1); ++turn) {
    EXPECT_GE(draw().drawn, kPointsPerStep / 2);
    view.wait(0.002);
  }
  EXPECT_THAT(steps_shown(), ElementsAre(1));
}

TEST_F(Viewing, ALongDragShowsEachStepCoarseAndAPauseRefinesIt) {
  settle();
  for (int step = 1; step < kSteps; ++step) {
    go_to(step);
    // Loads for the step before that had started must end before this one's can.
    for (int turn = 0; turn < 20 && !steps_shown().contains(step); ++turn) {
      draw(0.1);
      EXPECT_EQ(steps_shown().size(), 1);
      if (!steps_shown().contains(step)) let_one_load_arrive();
    }
    EXPECT_THAT(steps_shown(), ElementsAre(step));
    EXPECT_LT(draw().drawn, kPointsPerStep);
  }
  EXPECT_EQ(settle().drawn, kPointsPerStep);
}

TEST_F(Viewing, LoadsForAStepThatWasPassedByAreCancelled) {
  settle();
  const int loads_of_a_step = gate->passed();
  go_to(1);
  draw();
  let_one_load_arrive();
  std::uint64_t asked = 0;
  for (int turn = 0; turn < 5; ++turn) asked += draw(0.1).loads;
  ASSERT_GT(asked, 2);
  go_to(0);
  draw();
  settle();
  // The root, and the one load that each of the two loader threads had begun.
  EXPECT_LE(gate->passed() - loads_of_a_step, 3);
}

TEST_F(Viewing, AVisitedStepComesBackAtOnce) {
  settle();
  go_to(5);
  settle();
  go_to(0);
  const ViewFrame back = draw();
  EXPECT_EQ(back.loads, 0);
  EXPECT_EQ(back.drawn, kPointsPerStep);
  EXPECT_THAT(steps_shown(), ElementsAre(0));
}

TEST_F(Viewing, CachedStepsStayWithinTheOneBudget) {
  const std::uint64_t budget = 2 * settle().wanted_bytes;
  view.set_budget(budget);
  for (int step = 1; step < kSteps; ++step) {
    go_to(step);
    const ViewFrame frame = settle();
    EXPECT_EQ(frame.drawn, kPointsPerStep);
    EXPECT_LE(frame.resident_bytes, budget);
    EXPECT_THAT(steps_shown(), ElementsAre(step));
  }
  EXPECT_THROW(view.set_budget(10), Error);
}

TEST_F(Viewing, AfterACutOnlyTheLoadsThatAreInTheMiddleOfAReadAreOverTheBudget) {
  const std::uint64_t root = draw().resident_bytes;
  let_one_load_arrive();
  // Of 1,024 points of 16 bytes at most, and a page for their bounds, on each of two threads.
  constexpr std::uint64_t kBeingRead = std::uint64_t{2} * (16 * 1024 + 4096);
  for (int turn = 0; draw(0.1).resident_bytes <= root + kBeingRead; ++turn) {
    ASSERT_LT(turn, 20);
    let_one_load_arrive();
  }
  view.set_budget(root);
  EXPECT_LE(draw().resident_bytes, root + kBeingRead);
  // A view may be at rest while cancelled loads are under way. Each wakes it as it ends.
  gate->allow(kAll);
  while (draw(0.1).resident_bytes > root) ASSERT_TRUE(view.wait(30));
  EXPECT_EQ(settle().resident_bytes, root);
}

TEST_F(Viewing, PlayingLoadsTheNextStepAhead) {
  view.set_playing("time");
  settle();
  gate->allow(kAll);
  for (int quiet = 0; quiet < 3;) quiet = draw().loads > 0 || view.wait(0.1) ? 0 : quiet + 1;
  gate->allow(0);
  go_to(1);
  EXPECT_EQ(draw().drawn, kPointsPerStep);
  EXPECT_THAT(steps_shown(), ElementsAre(1));
}

TEST(ViewingALongSeries, ReadsFurtherPagesOfTheIndexInTheBackground) {
  // The roots fill the first page, so all children are on the second.
  const testing::SlowStore built(squares(store::kNodesPerPage));
  const Scene scene = built.open();
  Monitor monitor;
  View view(scene, Viewing::options(), monitor);
  ASSERT_FALSE(scene.data().layers.front()->has_node(store::kNodesPerPage));

  std::vector<std::uint8_t> pixels(std::size_t{160} * 160 * 3);
  double now = 0;
  ViewFrame frame = view.draw(now, pixels);
  for (; frame.state == ViewState::loading; frame = view.draw(now, pixels)) {
    ASSERT_TRUE(view.wait(std::isinf(frame.next_draw) ? 30 : 0.002) ||
                std::isfinite(frame.next_draw));
    now += 0.05;
  }
  EXPECT_EQ(frame.state, ViewState::settled);
  EXPECT_GE(frame.drawn, kPointsPerStep);
}

TEST_F(Viewing, ASharedViewHasItsOwnSliceAndSizeAndLoadsNothingTwice) {
  const std::uint64_t one_step = settle().resident_bytes;
  const std::unique_ptr<View> other = view.share();
  std::vector<std::uint8_t> own(pixels.size());
  EXPECT_EQ(other->draw(now, own).loads, 0);
  EXPECT_EQ(own, pixels);

  other->set_slice({"time", 5.0});
  other->set_size(200, 160);
  EXPECT_EQ(settle().resident_bytes, 2 * one_step);
  EXPECT_THAT(steps_shown(), ElementsAre(0));
  pixels.resize(std::size_t{200} * 160 * 3);
  EXPECT_EQ(other->draw(now, pixels).drawn, kPointsPerStep);
  EXPECT_THAT(steps_shown(), ElementsAre(5));
}

TEST_F(Viewing, ASmallerPictureHasTheSameElements) {
  const std::uint64_t drawn = settle().drawn;
  pixels.resize(std::size_t{40} * 40 * 3);
  EXPECT_EQ(view.draw(now, pixels, 40, 40).drawn, drawn);
  EXPECT_THAT(steps_shown(), ElementsAre(0));
}

TEST_F(Viewing, OptionsReloadOnlyWhatDependsOnThemAndKeepThePictureMeanwhile) {
  settle();
  ViewOptions changed = options();
  changed.layers = {{.point_size = 2}};
  view.set_options(changed, monitor);  // with storage stopped
  EXPECT_EQ(draw().state, ViewState::settled);

  const auto restyle = [&] {
    gate->allow(kAll);
    view.set_options(changed, monitor);
    gate->allow(0);
    return draw();
  };
  changed.layers[0].lighting = Lighting::flat;
  const ViewFrame inherited = restyle();
  EXPECT_EQ(inherited.state, ViewState::settled);
  EXPECT_EQ(inherited.drawn, kPointsPerStep);

  changed.layers[0].color = Color{40, 0, 0};
  EXPECT_TRUE(restyle().kept);
  EXPECT_TRUE(draw(5).kept);
  EXPECT_THAT(steps_shown(), ElementsAre(0));
  settle();
  EXPECT_THAT(steps_shown(), ElementsAre(3));
}

TEST_F(Viewing, APickIsOfTheSliceThatIsShown) {
  go_to(3);
  view.set_camera({.position = {48, 48, 40}, .target = {48, 48, 0}, .fov = 90});  // 2 pixels a unit
  settle();
  gate->allow(kAll);
  const Picked picked = view.pick(100.5, 69.5).value_or(Picked());
  EXPECT_EQ(picked.position, (Vector{58, 53, 0}));
  EXPECT_THAT(picked.values, ::testing::Contains(::testing::Pair("time", "3")));
}

TEST_F(Viewing, ARangeShowsItsStepsTogether) {
  view.set_slice({"time", Range{2, 4}});
  EXPECT_EQ(settle().drawn, 3 * kPointsPerStep);
  view.set_slice({"time", "3:5"});
  EXPECT_EQ(draw().loads, 1);  // the root of step 5
  EXPECT_EQ(settle().drawn, 3 * kPointsPerStep);
}

}  // namespace
}  // namespace lodestream
