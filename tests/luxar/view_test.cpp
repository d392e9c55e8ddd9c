#include "lodestream/view.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "support/temporary_folder.hpp"

namespace lodestream {
namespace {

using ::testing::AllOf, ::testing::ElementsAre, ::testing::Ge, ::testing::Le, ::testing::Pair;

constexpr std::size_t kSide = 32;

// Writes a store whose points all lie at the origin of x, y, z and time.
class LuxarView : public ::testing::Test {
 protected:
  View open() {
    add_group("", R"("type": "scene", "viewer_config": {"tone_mapping": "None"},
        "scene_dimensions": {"dimensions": [{"name": "x", "display": true},
        {"name": "y", "display": true}, {"name": "z", "display": true},
        {"name": "time", "range": [0, 2]}]})");
    ViewOptions options;
    options.width = options.height = kSide;
    return {Scene::open_store(store_), options, monitor_};
  }

  void add_document(const std::string& path, const std::string& members) {
    std::filesystem::create_directories(store_ / path);
    std::ofstream(store_ / path / "zarr.json") << R"({"zarr_format": 3, )" << members << "}";
  }

  void add_group(const std::string& path, const std::string& attributes) {
    add_document(path, R"("node_type": "group", "attributes": {)" + attributes + "}");
  }

  void add_points(const std::string& path, std::size_t count, const std::string& attributes) {
    add_group(path, R"("type": "points", )" + attributes);
    add_document(path + "/positions", fmt::format(R"("node_type": "array", "shape": [{0}, 4],
        "data_type": "float32", "fill_value": 0, "chunk_key_encoding": {{"name": "v2"}},
        "chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": [{0}, 4]}}}},
        "codecs": [{{"name": "bytes", "configuration": {{"endian": "little"}}}}])",
                                                  count));
    std::ofstream(store_ / path / "positions/0.0") << std::string(16 * count, '\0');
  }

  testing::TemporaryFolder folder_;
  std::filesystem::path store_ = folder_ / "scene.luxar.zarr";
  Monitor monitor_;
  std::vector<std::uint8_t> pixels_ = std::vector<std::uint8_t>(3 * kSide * kSide);
};

TEST_F(LuxarView, ShowsEachStepAndReadsNothingTwiceThatHasNotChanged) {
  const std::string bounds = R"("position_bounds": {"min": [0, 0, 0, 0], "max": [0, 0, 0, 0]})";
  add_points("always", 1, R"("extend_to_all": ["time"])");
  add_points("first", 2, bounds);
  add_points("second", 4, bounds + R"(, "nd_transform": {"time": {"offset": 1}})");
  add_points("third", 8, R"("nd_transform": {"time": {"offset": 2}})");
  View view = open();
  double time = 0;
  const auto drawn_and_loads_at = [&](double step) {
    view.set_slice({"time", step});
    for (std::uint64_t loads = 0;; view.wait(0.01)) {
      const ViewFrame frame = view.draw(++time, pixels_);
      loads += frame.loads;
      if (frame.state != ViewState::loading) return std::pair(frame.drawn, loads);
    }
  };
  EXPECT_THAT(drawn_and_loads_at(0), Pair(1 + 2, 3));
  EXPECT_THAT(drawn_and_loads_at(1), Pair(1 + 4, 2));
  EXPECT_THAT(drawn_and_loads_at(2), Pair(1 + 8, 1));
  EXPECT_THAT(drawn_and_loads_at(0), Pair(1 + 2, 1));  // only the one without bounds
}

// Two levels of points that all lie in the middle. The coarsest has 3, and the finest is a ladder
// of 2, 2 and 4, which hold a quarter, a half and all of its light.
class Ladder : public LuxarView {
 protected:
  // Until the view has settled: the red in the middle, by the number of points drawn.
  std::map<std::uint64_t, int> watch(int default_level) {
    add_group("all", fmt::format(R"("kind": "lod", "default_level": {})", default_level));
    add_points("all/coarse", 3, R"("child_index": 0, "coverage_fraction": 0, "intensity": 0.3)");
    add_group("all/fine", R"("type": "points", "child_index": 1, "coverage_fraction": 0.01,
        "n_additive_sublods": 3, "intensity": 0.05,
        "position_bounds": {"min": [-1, -1, 0, 0], "max": [1, 1, 0, 0]})");
    for (int i = 0; i < 3; ++i) {
      add_points(fmt::format("all/fine/additive_{}", i), i < 2 ? 2 : 4,
                 fmt::format(R"("lod_stats": {{"energy_fraction_cum": {}}})", 0.25 * (1 << i)));
    }

    // The next increment is asked for only by the frame that takes in the one before.
    View view = open();
    // From afar at first, so that the default level is what is shown.
    view.set_camera({.position = {0, 0, default_level == 0 ? 1000.0 : 3.0}});
    std::map<std::uint64_t, int> seen;
    for (double time = 0;; ++time) {
      const ViewFrame frame = view.draw(time, pixels_);
      if (frame.drawn > 0) seen[frame.drawn] = pixels_[3 * (kSide + 1) * kSide / 2];
      if (frame.drawn > 0) view.set_camera({.position = {0, 0, 3}});
      if (frame.drawn == 8 || frame.state == ViewState::failed || time > 5000) return seen;
      view.wait(0.01);
    }
  }
};

TEST_F(Ladder, IsAsBrightWithEachIncrementAsWhenWhole) {
  const auto whole = AllOf(Ge(165), Le(170));  // 8 * 0.05 in sRGB, less a little off the centre
  EXPECT_THAT(watch(1), ElementsAre(Pair(2, whole), Pair(4, whole), Pair(8, whole)));
}

TEST_F(Ladder, WaitsUntilItHasAsMuchAsTheLevelThatIsShown) {
  const auto seen = watch(0);
  EXPECT_EQ(seen.begin()->first, 3);
  EXPECT_FALSE(seen.contains(3 + 2));  // as in a dissolve
  EXPECT_TRUE(seen.contains(8));
}

}  // namespace
}  // namespace lodestream
