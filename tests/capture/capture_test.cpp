#include "lodestream/capture.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "support/memory_source.hpp"
#include "support/slow_store.hpp"

namespace lodestream {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::sleep_ms;
using ::testing::ThrowsMessage;
using Frames = std::vector<std::vector<std::uint8_t>>;

// Rolling ground, 256 units square, with a point at each whole unit and no black in it.
const testing::SlowStore& ground() {
  struct Point {
    float position[3];
    std::uint8_t color[4];
  };
  static const testing::SlowStore store([] {
    std::vector<Point> points;
    for (int y = 0; y < 256; ++y) {
      for (int x = 0; x < 256; ++x) {
        points.push_back({{float(x), float(y), 3 * std::sin(0.1F * float(x + y))},
                          {std::uint8_t(x), std::uint8_t(y), 200}});
      }
    }
    Schema schema;
    schema.fields = {{"position", ScalarType::f32, 0, 3}, {"color", ScalarType::u8, 12, 3}};
    return testing::MemorySource(schema, points);
  }());
  return store;
}

ViewOptions small_view(unsigned threads = 8) {
  ViewOptions view;
  view.width = 48;
  view.height = 32;
  view.threads = threads;
  return view;
}

// Straight down, from close by up to where the ground still fills the picture.
Movie zoom_out(std::size_t frames) {
  const auto key = [](double time, double height) {
    return Keyframe{time, {{128, 128, height}, {128, 128, 0}, Vector{0, 1, 0}}};
  };
  Movie movie;
  movie.path = {key(0, 20), key(1, 190)};
  movie.frames = frames;
  return movie;
}

Frames film(const Scene& scene, const ViewOptions& view, const Movie& movie,
            Report* report = nullptr) {
  Frames frames;
  Monitor monitor;
  const Report made = render_frames(
      scene, view, movie, [&](auto pixels) { frames.emplace_back(pixels.begin(), pixels.end()); },
      monitor);
  if (report != nullptr) *report = made;
  return frames;
}

TEST(Capture, FramesAreTheSameAtAnyLatencyAndOnAnyNumberOfThreads) {
  const Frames quick = film(ground().open(), small_view(1), zoom_out(6));
  const Scene slow = ground().open([](const std::string&) { sleep_ms(200); });
  EXPECT_TRUE(film(slow, small_view(8), zoom_out(6)) == quick);
}

TEST(Capture, NoHoleOpensWhenZoomingOutUnderDelaysAndFailures) {
  for (const std::uint64_t budget : {std::uint64_t{100} << 10, std::uint64_t{100} << 20}) {
    ViewOptions view = small_view();
    view.budget = budget;
    std::atomic<unsigned> reads = 0;
    const Scene flaky = ground().open([&](const std::string&) {
      const unsigned read = reads++;
      sleep_ms(static_cast<int>(read * 7 % 11));
      if (read == 2 || read == 9) throw Error("a passing fault");
    });
    Report report;
    const Frames frames = film(flaky, view, zoom_out(40), &report);
    EXPECT_GT(reads, 10);
    EXPECT_LE(report.peak_bytes, budget);
    EXPECT_TRUE(frames == film(ground().open(), view, zoom_out(40)));
    for (const auto& pixels : frames) {
      for (std::size_t blue = 2; blue < pixels.size(); blue += 3) ASSERT_GT(pixels[blue], 0);
    }
  }
}

TEST(Capture, AChunkThatKeepsFailingEndsItWithTheFrameAndTheCause) {
  std::atomic<int> tries = 0;
  const Scene broken = ground().open([&](const std::string& key) {
    ++tries;
    throw Error(key + ": unreadable");
  });
  ViewOptions view = small_view();
  view.level = 1;
  Movie movie = zoom_out(9);
  movie.range = {4, 9};
  EXPECT_THAT(
      [&] { film(broken, view, movie); },
      ThrowsMessage<Error>(AllOf(HasSubstr("frame 4"), HasSubstr("spacing/c.0.0: unread"))));
  EXPECT_EQ(tries, 3);
}

TEST(Capture, CanBeCancelledWhileStorageHangs) {
  struct Impatient : Monitor {
    std::shared_ptr<std::atomic<bool>> hanging = std::make_shared<std::atomic<bool>>();
    [[nodiscard]] bool cancelled() const override { return *hanging; }
  } monitor;
  const Scene stuck = ground().open([hanging = monitor.hanging](const std::string&) {
    *hanging = true;
    sleep_ms(400);
  });
  EXPECT_THROW(render_frames(stuck, small_view(), {}, [](auto) { FAIL(); }, monitor), Cancelled);
}

}  // namespace
}  // namespace lodestream
