#include "lodestream/scene_file.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <limits>

#include "lodestream/view.hpp"
#include "support/temporary_folder.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class SceneFileTest : public ::testing::Test {
 protected:
  SceneFileTest() {
    fs::create_directories(folder / "before/data");
    for (const fs::path& table : {a, b}) std::ofstream(table) << "x,y,z\n0,0,0\n1,2,3\n";
  }

  testing::TemporaryFolder folder;
  fs::path a = folder / "before/data/a \"\u00b5\".csv";
  fs::path b = folder / "before/data/b.csv";
  fs::path file = folder / "before/scene.json";
};

TEST_F(SceneFileTest, WhatIsWrittenIsReadBackExactly) {
  SceneFile scene;
  scene.sources = {{.inputs = {a, b},
                    .name = "cells\n\u00b5",
                    .columns = {"4", "y", "z"},
                    .dimensions = {"day:discrete"},
                    .sequence = "step",
                    .scale = {0.1, 1.0 / 3, 7},
                    .tracks = "2",
                    .kind = ElementKind::lines},
                   {.inputs = {b}},
                   {.inputs = {a}}};
  scene.view.layers = {
      {.visible = false,
       .transform = {.scale = {1, -2, 3},
                     .rotate = {0.1, 90, -7},
                     .pivot = {4, 5, 6},
                     .translate = {1e7 + 0.1, 0, 1e-9}},
       .color_by = "size",
       .colormap = "magma",
       .color_range = Range{-1, 0.3},
       .opacity = 0,
       .blend = Blend::volumetric,
       .exposure = 1,
       .absorption = 0.5,
       .point_size = 3,
       .line_width = 0.5,
       .lighting = Lighting::flat,
       .where = {{"size", {2.0, 6.0}}, {"size", {Range{-kInfinity, 4}, std::string("gfp")}}}},
      {.transform = {.matrix = {{{{0, -1, 0, 5}, {1, 0, 0, 6}, {0, 0, 2, 7}}}}},
       .color = Color{1, 128, 255}},
      {}};
  scene.view.background.reset();
  scene.view.up = Axis::minus_y;
  scene.view.axes = {"x", "y"};
  scene.view.slices = {{"z", Range{1, kInfinity}}, {"day", 3.0}, {"dye", std::string("gfp")}};
  scene.view.clip = Bounds{{0, 1, 2}, {3, 4, 5}};
  scene.view.trail = 2.5;

  write_scene_file(scene, file, false);
  const SceneFile read = read_scene_file(file);
  EXPECT_TRUE(read.sources == scene.sources);
  EXPECT_TRUE(read.view.layers == scene.view.layers);
  EXPECT_TRUE(read.view.slices == scene.view.slices);
  EXPECT_FALSE(read.view.background);
  EXPECT_TRUE(read.view.up == Axis::minus_y && read.view.axes == scene.view.axes);
  EXPECT_TRUE(read.view.clip->min == scene.view.clip->min);
  EXPECT_TRUE(read.view.clip->max == scene.view.clip->max);
  EXPECT_TRUE(read.view.trail == 2.5);
}

TEST_F(SceneFileTest, ASavedSceneMovesWithItsData) {
  SceneFile scene{{{.inputs = {b}}}, {}};
  scene.view.background = Color{0, 10, 255};
  write_scene_file(scene, file, false);
  fs::rename(folder / "before", folder / "after");
  const SceneFile read = read_scene_file(folder / "after/scene.json");
  EXPECT_TRUE(read.sources.front().inputs.front() == folder / "after/data/b.csv");
  EXPECT_TRUE(read.view.background == scene.view.background);
}

TEST_F(SceneFileTest, ASavedSceneHasNoPasswordOrSignature) {
  write_scene_file({{{.inputs = {"https://me:secret@example.org/a.zarr?sign=secret"}}}, {}}, file,
                   false);
  EXPECT_TRUE(read_scene_file(file).sources.front().inputs.front() == "https://example.org/a.zarr");
}

TEST_F(SceneFileTest, NothingIsWrittenThatCannotBeReadOrWouldReplaceAFile) {
  SceneFile scene{{{.inputs = {folder / "missing.csv"}}}, {}};
  EXPECT_THROW(write_scene_file(scene, file, false), Error);
  scene.sources = {{.inputs = {b}}};
  scene.view.layers = {{.transform = {.rotate = {kInfinity, 0, 0}}}};
  EXPECT_THROW(write_scene_file(scene, file, false), UsageError);
  EXPECT_FALSE(fs::exists(file));

  scene.view.layers.clear();
  write_scene_file(scene, file, false);
  EXPECT_THROW(write_scene_file(scene, file, false), Error);
  EXPECT_NO_THROW(write_scene_file(scene, file, true));
}

TEST_F(SceneFileTest, AViewRefusesOptionsForLayersThatAreNotThere) {
  Monitor monitor;
  build({&b, 1}, folder / "b.zarr", {}, monitor);
  ViewOptions options;
  options.layers.resize(2);
  EXPECT_THROW(View(Scene::open_store(folder / "b.zarr"), options, monitor), UsageError);
}

}  // namespace
}  // namespace lodestream
