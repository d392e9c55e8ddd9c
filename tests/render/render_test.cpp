#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <sys/mman.h>

#include <cmath>
#include <glm/geometric.hpp>
#include <list>
#include <numbers>
#include <random>
#include <utility>

#include "render/gpu/gpu_renderer.hpp"
#include "scene/mesh_buffer.hpp"
#include "scene/point_buffer.hpp"

namespace lodestream::render {
namespace {

// Two tiles each way, and a multiple of no vector's length.
constexpr int kWidth = 251;
constexpr int kHeight = 149;
constexpr double kFocal = kHeight / 2.0;

struct Dot {
  glm::dvec3 at;
  std::uint32_t color;
};

// From the origin down the negative z axis, with a right angle from top to bottom.
Camera camera() {
  return Camera::looking({0, 0, 0}, {0, 0, -1}, {0, 1, 0}, std::numbers::pi / 2, kWidth, kHeight);
}

glm::dvec3 seen_at(double x, double y, double depth) {
  return {(x - kWidth / 2.0) * depth / kFocal, (kHeight / 2.0 - y) * depth / kFocal, -depth};
}

// With a radius, they are balls.
PointBuffer buffer_of(const std::vector<Dot>& dots, float radius = 0) {
  PointBuffer buffer;
  buffer.format.wide = true;
  if (radius > 0) buffer.format.sizing = Sizing::own;
  buffer.count = dots.size();
  buffer.memory = Pages(buffer.format.bytes_for(dots.size()));
  if (radius > 0) std::fill_n(buffer.radii(), buffer.block_count() * kBlockPoints, radius);
  for (std::size_t block = 0; block < buffer.block_count(); ++block) {
    auto& points = buffer.memory.as<PointBlock<float>>()[block];
    BlockBounds& bounds = buffer.bounds()[block];
    for (std::size_t i = 0; i < kBlockPoints; ++i) {
      const Dot& dot = dots[std::min(block * kBlockPoints + i, dots.size() - 1)];
      for (int axis = 0; axis < 3; ++axis) points.axes[axis][i] = float(dot.at[axis]);
      points.looks[i] = dot.color | PointLook{kSpacingOfUnit} << 24;
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      bounds.min[axis] = std::ranges::min(points.axes[axis]);
      bounds.max[axis] = std::ranges::max(points.axes[axis]);
    }
    bounds.radius = std::max(radius, 1.0F);
  }
  return buffer;
}

using Picture = std::vector<std::uint32_t>;  // RGBA
constexpr std::uint32_t kOpaque = 0xFF000000;

Picture draw_with(Renderer& renderer, const std::vector<DrawItem>& items, Look look) {
  look.alpha = true;
  Picture picture(std::size_t{kWidth} * kHeight);
  renderer.draw(camera(), look, items,
                {reinterpret_cast<std::uint8_t*>(picture.data()), picture.size() * 4});
  return picture;
}

Look flat(std::optional<double> point_size) {
  return {.layers = {{.point_size = point_size}}, .eye_dome_lighting = false};
}

// Some are outside the picture or behind the camera. None has a pixel centre on its very rim.
std::vector<Dot> scattered(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Dot> dots;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto place = [&](int side) { return double(random() % (8 * side + 320)) / 8 - 19.9375; };
    const double depth = (i % 50 == 0 ? -1 : 1) * (1 + double(i * 7919 % count) / 64);
    dots.push_back({seen_at(place(kWidth), place(kHeight), depth), 1 + i});
  }
  return dots;
}

Picture by_the_rule(const std::vector<Dot>& dots, double diameter) {
  Picture picture(std::size_t{kWidth} * kHeight);
  std::vector<double> nearest(picture.size(), 1e9);
  for (const Dot& dot : dots) {
    const double depth = -dot.at.z;
    const double x = kWidth / 2.0 + kFocal * dot.at.x / depth;
    const double y = kHeight / 2.0 - kFocal * dot.at.y / depth;
    for (int row = int(y - diameter) - 1; depth > 0 && row <= y + diameter; ++row) {
      for (int column = int(x - diameter) - 1; column <= x + diameter; ++column) {
        const bool covered = std::hypot(column + 0.5 - x, row + 0.5 - y) <= diameter / 2 ||
                             (column == std::floor(x) && row == std::floor(y));
        if (!covered || column < 0 || column >= kWidth || row < 0 || row >= kHeight) continue;
        const int pixel = row * kWidth + column;
        if (depth < nearest[pixel]) {
          nearest[pixel] = depth;
          picture[pixel] = dot.color | kOpaque;
        }
      }
    }
  }
  return picture;
}

constexpr std::int64_t kGpu = 0;

// Each test runs on every instruction set that the machine has, and on the GPU.
class Each : public ::testing::TestWithParam<std::int64_t> {
 protected:
  Picture draw(const std::vector<DrawItem>& items, const Look& look, unsigned threads = 2) {
    if (GetParam() != kGpu) return draw_with(*make_cpu_renderer(threads), items, look);
    if (!gpu_) gpu_ = make_gpu_renderer(threads);
    for (const DrawItem& item : items) {
      if (!item.buffer->residence) gpu_->memory()->move_in(const_cast<Buffer&>(*item.buffer));
    }
    return draw_with(*gpu_, items, look);
  }

 private:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  std::unique_ptr<Renderer> gpu_;
};
INSTANTIATE_TEST_SUITE_P(Cpu, Each, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });
INSTANTIATE_TEST_SUITE_P(Gpu, Each, ::testing::Values(kGpu));

TEST_P(Each, EachPixelShowsTheNearestDiscThatCoversItsCentre) {
  const auto dots = scattered(700, 1);
  PointBuffer buffer = buffer_of(dots);
  for (const double diameter : {1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.5, 8.0, 9.0, 21.0, 40.0}) {
    EXPECT_TRUE(draw({{&buffer}}, flat(diameter)) == by_the_rule(dots, diameter)) << diameter;
  }
}

TEST_P(Each, ADiscIsTwoSpacingsWideInPerspective) {
  for (const double pixels : {3.0, 5.5}) {
    const std::vector<Dot> dots = {{seen_at(100.3, 70.45, 2 * kFocal / pixels), 9}};
    PointBuffer buffer = buffer_of(dots);
    EXPECT_TRUE(draw({{&buffer}}, flat(std::nullopt)) == by_the_rule(dots, pixels));
  }
}

TEST_P(Each, ThePictureDependsOnNeitherOrderNorThreads) {
  PointBuffer a = buffer_of(scattered(3000, 2));
  PointBuffer b = buffer_of(scattered(3000, 3));  // at the same depths
  const Look lit{.layers = {{}}, .spacing_unit = 0.2};
  EXPECT_TRUE(draw({{&a}, {&b}}, lit, 1) == draw({{&b}, {&a}}, lit, 5));
}

std::vector<Dot> wall(std::uint32_t color, double depth, int right = kWidth) {
  std::vector<Dot> dots;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < right; ++x) dots.push_back({seen_at(x + 0.5, y + 0.5, depth), color});
  }
  return dots;
}

// Walls at depths from 1 to 10, in squares. Through pinholes, one sees to any of them.
std::vector<Dot> ten_walls(bool pinholes) {
  constexpr int kSquare = 16;
  std::vector<Dot> dots;
  for (std::uint32_t depth = 1; depth <= 10; ++depth) {
    for (int square = 0; square < 160; ++square) {
      for (int pixel = 0; pixel < kSquare * kSquare; ++pixel) {
        const int x = square % kSquare * kSquare + pixel % kSquare;
        const int y = square / kSquare * kSquare + pixel / kSquare;
        const bool is_open = pinholes && square % 3 == 0 && pixel == square * 37 % 256 &&
                             std::cmp_less(depth, square % 11);
        dots.push_back(is_open ? dots.back() : Dot{seen_at(x + 0.5, y + 0.5, depth), depth});
      }
    }
  }
  return dots;
}

TEST_P(Each, WhatLiesDeepShowsThroughEveryPinhole) {
  const auto dots = ten_walls(true);
  PointBuffer buffer = buffer_of(dots);
  const Picture expected = by_the_rule(dots, 1);
  EXPECT_THAT(expected, ::testing::Contains(10 | kOpaque));
  EXPECT_TRUE(draw({{&buffer}}, flat(1)) == expected);
}

TEST_P(Each, ABallThatLiesDeepShowsWhereItBulgesThrough) {
  PointBuffer walls = buffer_of(ten_walls(false));
  PointBuffer ball = buffer_of({{seen_at(24.5, 8.5, 8), 99}}, 7.5);
  Look look = flat(1);
  look.layers.emplace_back();
  const DrawItem item{.buffer = &ball, .layer = 1};
  EXPECT_EQ(draw({{&walls}, item}, look)[8 * kWidth + 24], 99 | kOpaque);
}

TEST_P(Each, TheLevelsOfADissolveShareOutEveryPixelByWeight) {
  PointBuffer old_level = buffer_of(wall(1, 5));
  PointBuffer new_level = buffer_of(wall(2, 6));
  for (const double diameter : {1.0, 3.0, 4.0}) {
    const Picture picture =
        draw({{&old_level, 0, 0.25F}, {&new_level, 0.25F, 0.75F}}, flat(diameter));
    const auto old_pixels = std::ranges::count(picture, 1 | kOpaque);
    EXPECT_EQ(old_pixels + std::ranges::count(picture, 2 | kOpaque), std::ssize(picture));
    EXPECT_NEAR(double(old_pixels) / double(picture.size()), 0.25, 0.005);
  }
}

TEST_P(Each, LightingDarkensWhatLiesJustBehindAnEdgeAndNothingElse) {
  PointBuffer behind = buffer_of(wall(0x808080, 9));
  PointBuffer ahead = buffer_of(wall(0x808080, 5, 100));
  const Picture picture = draw({{&behind}, {&ahead}}, {.layers = {{.point_size = 1}}});
  const auto red = [&](int x, int y) { return picture[y * kWidth + x] & 0xFF; };
  EXPECT_LT(red(100, 70), 0.7 * red(200, 70));
  EXPECT_EQ(red(99, 70), red(200, 70));
  EXPECT_EQ(red(kWidth - 1, kHeight - 1), red(200, 70));
}

std::unique_ptr<Renderer> gpu_with(const gpu::Capacity& capacity) {
  return gpu::make_renderer(gpu::Device::shared(true), 2, capacity);
}

// Eight buffers of soft points and one of opaque ones, in blocks that overlap in depth.
Picture crowd_on(Renderer& renderer) {
  std::list<PointBuffer> buffers;
  std::vector<DrawItem> items;
  for (unsigned seed = 0; seed < 9; ++seed) {
    std::vector<Dot> dots = scattered(2048, seed);
    for (Dot& dot : dots) {
      dot.at *= 1 + 1e-4 * seed;  // no two at one depth
      dot.color = dot.color * 0x9E3779B9 >> 8;
    }
    std::ranges::sort(dots, {}, [](const Dot& dot) { return dot.at.z; });
    buffers.push_back(buffer_of(dots));
    if (renderer.memory() != nullptr) renderer.memory()->move_in(buffers.back());
    items.push_back({.buffer = &buffers.back(), .layer = seed == 0 ? 0U : 1U});
  }
  return draw_with(
      renderer, items,
      {.layers = {{.point_size = 3}, {.blend = Blend::normal, .opacity = 0.5, .point_size = 14}}});
}

int greatest_difference(const Picture& a, const Picture& b) {
  int greatest = 0;
  for (std::size_t i = 0; i < 4 * a.size(); ++i) {
    const auto byte = [i](const Picture& picture) {
      return int(picture[i / 4] >> (8 * (i % 4)) & 0xFF);
    };
    greatest = std::max(greatest, std::abs(byte(a) - byte(b)));
  }
  return greatest;
}

TEST(Gpu, APictureThatTakesManyBandsBatchesRoundsAndArenasIsTheSame) {
  const Picture expected = crowd_on(*make_cpu_renderer(2));
  EXPECT_LE(greatest_difference(crowd_on(*gpu_with({})), expected), 2);
  const gpu::Capacity tiny{.pixels = 60 * kWidth,
                           .sprites = 6144,
                           .pairs = 3000,
                           .fragments = 50'000,
                           .arena_bytes = 80'000};
  EXPECT_LE(greatest_difference(crowd_on(*gpu_with(tiny)), expected), 2);
}

std::vector<std::byte> bytes_of(const Buffer& buffer) {
  return {buffer.memory.data(), buffer.memory.data() + buffer.memory.size()};
}

TEST(Gpu, ABufferLeavesTheHostButForItsBoundsAndCanBeBorrowedBack) {
  const auto renderer = gpu_with({});
  PointBuffer buffer = buffer_of(scattered(20'000, 1));
  const std::vector<std::byte> loaded = bytes_of(buffer);
  const auto pages_on_host = [&] {
    std::vector<unsigned char> pages(loaded.size() / 4096);
    EXPECT_EQ(::mincore(buffer.memory.data(), loaded.size(), pages.data()), 0);
    return std::ranges::count(pages, 1);
  };
  renderer->memory()->move_in(buffer);
  EXPECT_LE(pages_on_host(), 2);
  {
    const auto loan = buffer.residence->borrow();
    EXPECT_TRUE(bytes_of(buffer) == loaded);
  }
  EXPECT_LE(pages_on_host(), 2);
}

// Only as much is evicted as must be, so the free room lies in bits all over the arenas.
void come_and_go(std::uint64_t arena_bytes) {
  std::uint64_t ceiling = 512 << 10;
  const auto renderer = gpu_with({.arena_bytes = arena_bytes});
  DeviceMemory& memory = *renderer->memory();
  memory.set_ceiling(ceiling);
  std::mt19937 random(1);
  struct Held {
    std::unique_ptr<Buffer> buffer;
    std::vector<std::byte> loaded;
    std::uint64_t bytes;
  };
  std::list<Held> held;
  std::uint64_t counted = 0;
  const auto make_room_for = [&](std::uint64_t bytes) {
    while (counted + bytes > ceiling) {
      const auto evicted = std::next(held.begin(), std::ptrdiff_t(random() % held.size()));
      counted -= evicted->bytes;
      held.erase(evicted);
    }
    counted += bytes;
    memory.set_ceiling(ceiling);
  };
  for (unsigned i = 0; i < 150; ++i) {
    if (i % 50 == 49) ceiling = ceiling * (i < 50 ? 6 : 3) / 4 + 1;
    std::unique_ptr<Buffer> buffer;
    std::uint64_t bytes = 0;
    if (i % 10 == 9) {
      const auto set = std::make_shared<TextureSet>();
      set->memory = Pages(bytes = std::size_t{4} * 100 * 100);
      set->textures = {
          {.texels = set->memory.as<std::uint32_t>(), .size = {100, 100}, .sampler = {}}};
      auto mesh = std::make_unique<MeshBuffer>();
      mesh->textures = set;
      buffer = std::move(mesh);
    } else {
      buffer = std::make_unique<PointBuffer>(buffer_of(scattered(1 + random() % 4000, i)));
      bytes = buffer->memory.size();
    }
    make_room_for(bytes);
    ASSERT_LE(memory.allocated(), ceiling) << i;
    std::vector<std::byte> loaded = bytes_of(*buffer);
    memory.move_in(*buffer);
    held.push_back({std::move(buffer), std::move(loaded), bytes});
    ASSERT_LE(memory.allocated(), ceiling) << i;
    for (const Held& each : held) {
      if (i % 10 != 0 || !each.buffer->residence) continue;
      const auto loan = each.buffer->residence->borrow();
      ASSERT_TRUE(bytes_of(*each.buffer) == each.loaded) << i;
    }
  }
  held.clear();
  memory.set_ceiling(0);
  EXPECT_EQ(memory.allocated(), 0U);
}

TEST(Gpu, BuffersAndTexturesThatComeAndGoKeepTheirContentsAndStayUnderTheCeiling) {
  come_and_go(gpu::kSafeBinding);
}

TEST(Gpu, TheCeilingHoldsWithTheFreeRoomSpreadOverManyArenas) {
  come_and_go(150'000);
}

}  // namespace
}  // namespace lodestream::render
