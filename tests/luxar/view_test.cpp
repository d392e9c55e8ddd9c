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

// Two levels of points that all lie in the middle. The coarsest has 3, and the finest is a ladder
// of 2, 2 and 4, which hold a quarter, a half and all of its light.
class Ladder : public ::testing::Test {
 protected:
  // Until the view has settled: the red in the middle, by the number of points drawn.
  std::map<std::uint64_t, int> watch(int default_level) {
    add_group("all", fmt::format(R"("kind": "lod", "default_level": {})", default_level));
    add_points("all/coarse", 3, R"("child_index": 0, "coverage_fraction": 0, "intensity": 0.3)");
    add_group("all/fine", R"("type": "points", "child_index": 1, "coverage_fraction": 0.01,
        "n_additive_sublods": 3, "intensity": 0.05,
        "position_bounds": {"min": [-1, -1, 0], "max": [1, 1, 0]})");
    for (int i = 0; i < 3; ++i) {
      add_points(fmt::format("all/fine/additive_{}", i), i < 2 ? 2 : 4,
                 fmt::format(R"("lod_stats": {{"energy_fraction_cum": {}}})", 0.25 * (1 << i)));
    }
    add_group("", R"("type": "scene", "viewer_config": {"tone_mapping": "None"})");

    // The next increment is asked for only by the frame that takes in the one before.
    Monitor monitor;
    ViewOptions options;
    options.width = options.height = kSide;
    View view(Scene::open_store(store_), options, monitor);
    std::vector<std::uint8_t> pixels(3 * kSide * kSide);
    // From afar at first, so that the default level is what is shown.
    view.set_camera({.position = {0, 0, default_level == 0 ? 1000.0 : 3.0}});
    std::map<std::uint64_t, int> seen;
    for (double time = 0;; ++time) {
      const ViewFrame frame = view.draw(time, pixels);
      if (frame.drawn > 0) seen[frame.drawn] = pixels[3 * (kSide + 1) * kSide / 2];
      if (frame.drawn > 0) view.set_camera({.position = {0, 0, 3}});
      if (frame.drawn == 8 || frame.state == ViewState::failed || time > 5000) return seen;
      view.wait(0.01);
    }
  }

 private:
  void add_document(const std::string& path, const std::string& members) {
    std::filesystem::create_directories(store_ / path);
    std::ofstream(store_ / path / "zarr.json") << R"({"zarr_format": 3, )" << members << "}";
  }

  void add_group(const std::string& path, const std::string& attributes) {
    add_document(path, R"("node_type": "group", "attributes": {)" + attributes + "}");
  }

  void add_points(const std::string& path, std::size_t count, const std::string& attributes) {
    add_group(path, R"("type": "points", )" + attributes);
    add_document(path + "/positions", fmt::format(R"("node_type": "array", "shape": [{0}, 3],
        "data_type": "float32", "fill_value": 0, "chunk_key_encoding": {{"name": "v2"}},
        "chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": [{0}, 3]}}}},
        "codecs": [{{"name": "bytes", "configuration": {{"endian": "little"}}}}])",
                                                  count));
    std::ofstream(store_ / path / "positions/0.0") << std::string(12 * count, '\0');
  }

  testing::TemporaryFolder folder_;
  std::filesystem::path store_ = folder_ / "ladder.luxar.zarr";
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
