// Checks a machine's GPU against the CPU renderer on made-up scenes of every kind, and times it.
//
//   gpu_check [MILLIONS]   of points and of splats to time; 10 by default
#include <fmt/format.h>
#include <fmt/os.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>

#include "base/clock.hpp"
#include "base/staging.hpp"
#include "lodestream/demo.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;
using Pixels = std::vector<std::uint8_t>;

constexpr int kWidth = 1280;
constexpr int kHeight = 720;
constexpr double kLeastDecibels = 40;

float hill(float x, float y) {
  return 6 * std::sin(0.12F * x) * std::cos(0.09F * y);
}

// A carpet of splats over the hills, several deep, in the .splat format, whose up is -y.
void write_splats(const fs::path& path, std::uint64_t count) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> share;
  const float spacing = 100 / std::sqrt(static_cast<float>(count));
  std::ofstream file(path, std::ios::binary);
  for (std::uint64_t i = 0; i < count; ++i) {
    const float x = 100 * share(random);
    const float z = 100 * share(random);
    const auto deviation = [&] { return spacing * (0.2F + 1.5F * share(random)); };
    const std::array<float, 6> floats = {
        x, share(random) - hill(x, z), z, deviation(), deviation(), deviation()};
    const auto any = [&] { return static_cast<std::uint8_t>(random()); };
    const std::array<std::uint8_t, 8> bytes = {static_cast<std::uint8_t>(2 * x),
                                               static_cast<std::uint8_t>(2 * z),
                                               any(),
                                               any(),
                                               255,
                                               any(),
                                               any(),
                                               any()};
    file.write(reinterpret_cast<const char*>(floats.data()), sizeof floats);
    file.write(reinterpret_cast<const char*>(bytes.data()), sizeof bytes);
  }
}

// The hills as a grid of triangles, or of lines along its rows.
void write_grid(const fs::path& path, int side, bool lines) {
  auto file = fmt::output_file(path.string());
  for (int i = 0; i < side * side; ++i) {
    const int row = i / side;
    const float x = 100.0F * float(i % side) / float(side);
    const float z = 100.0F * float(row) / float(side);
    file.print("v {} {} {}\n", x, hill(x, z), z);
  }
  for (int i = 1; i <= side * (side - 1); ++i) {
    if (i % side == 0) continue;
    if (lines) {
      file.print("l {} {}\n", i, i + 1);
    } else {
      file.print("f {} {} {} {}\n", i, i + 1, i + side + 1, i + side);
    }
  }
}

// After a box filter of 2 x 2.
double decibels(const Pixels& a, const Pixels& b) {
  double squares = 0;
  for (int y = 0; y < kHeight; y += 2) {
    for (int i = 0; i < 3 * kWidth / 2; ++i) {
      const int at = 3 * (y * kWidth + i / 3 * 2) + i % 3;
      double difference = 0;
      for (const int step : {0, 3, 3 * kWidth, 3 * kWidth + 3})
        difference += a[at + step] - b[at + step];
      squares += difference * difference / 16;
    }
  }
  return 10 * std::log10(255.0 * 255 * 3 * kWidth * kHeight / 4 / std::max(squares, 1.0));
}

class Check {
 public:
  [[nodiscard]] Scene built(const fs::path& input) {
    const fs::path store = input.string() + ".zarr";
    build({&input, 1}, store, {}, monitor_);
    fs::remove(input);
    return Scene::open_store(store);
  }

  [[nodiscard]] Scene survey(const fs::path& store, std::uint64_t count) {
    write_demo({.points = count}, store, {}, monitor_);
    return Scene::open_store(store);
  }

  void compare(std::string_view name, const Scene& scene, std::optional<Blend> blend = {}) {
    ViewOptions view = sized();
    view.blend = blend;
    const Pixels expected = picture(scene, view, Device::cpu);
    const Pixels drawn = picture(scene, view, Device::gpu);
    const bool repeats = drawn == picture(scene, view, Device::gpu);
    const double alike = decibels(expected, drawn);
    const bool good = repeats && alike >= kLeastDecibels;
    fmt::print("{:8}{:12}{:6.1f} dB from the CPU, {}: {}\n", name,
               blend ? kBlendNames[static_cast<std::size_t>(*blend)] : "", alike,
               repeats ? "the same twice" : "different each time", good ? "ok" : "FAILED");
    passed = passed && good;
  }

  // Whole frames of an orbit, read back, once the pipelines are made and all is resident.
  void time(std::string_view name, const Scene& scene, std::optional<double> point_size) {
    constexpr std::size_t kWarming = 3;
    constexpr double kPatience = 3;
    ViewOptions view = sized();
    view.device = Device::gpu;
    view.finest = true;
    view.point_size = point_size;
    view.eye_dome_lighting = false;
    view.budget = std::uint64_t{64} << 30;
    Movie orbit;
    orbit.orbit = true;
    std::vector<double> arrivals;
    try {
      render_frames(
          scene, view, orbit,
          [&](std::span<const std::uint8_t>) {
            arrivals.push_back(seconds_now());
            if (arrivals.size() > kWarming + 1 && arrivals.back() > arrivals[kWarming] + kPatience)
              throw Cancelled();
          },
          monitor_);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): it has timed enough
    }
    const auto frames = static_cast<double>(arrivals.size() - 1 - kWarming);
    fmt::print("all of {} {}: {:.2f} ms a frame\n", scene.layers().front().count, name,
               1000 * (arrivals.back() - arrivals[kWarming]) / frames);
  }

  bool passed = true;
  std::string device;

 private:
  [[nodiscard]] static ViewOptions sized() {
    ViewOptions view;
    view.width = kWidth;
    view.height = kHeight;
    return view;
  }

  [[nodiscard]] Pixels picture(const Scene& scene, ViewOptions view, Device on) {
    view.device = on;
    Pixels pixels;
    const auto keep = [&](std::span<const std::uint8_t> frame) {
      pixels.assign(frame.begin(), frame.end());
    };
    device = render_frames(scene, view, {}, keep, monitor_).device;
    return pixels;
  }

  Monitor monitor_;
};

bool check_gpu(double millions) {
  const Staging scratch(fs::temp_directory_path() / "gpu-check");
  const fs::path& folder = scratch.folder();
  Check check;
  write_splats(folder / "few.splat", 100'000);
  write_grid(folder / "lines.obj", 200, true);
  write_grid(folder / "mesh.obj", 300, false);
  const std::array<std::pair<const char*, Scene>, 4> scenes = {
      {{"points", check.survey(folder / "few.zarr", 300'000)},
       {"splats", check.built(folder / "few.splat")},
       {"lines", check.built(folder / "lines.obj")},
       {"mesh", check.built(folder / "mesh.obj")}}};
  for (const auto& [name, scene] : scenes) {
    for (std::size_t blend = 0; blend < kBlendNames.size(); ++blend)
      check.compare(name, scene, static_cast<Blend>(blend));
  }
  fmt::print("\n{}, {} x {}\n", check.device, kWidth, kHeight);
  const auto count = static_cast<std::uint64_t>(millions * 1e6);
  check.time("points, 4 px", check.survey(folder / "many.zarr", count), 4);
  write_splats(folder / "many.splat", count);
  check.time("splats", check.built(folder / "many.splat"), std::nullopt);
  return check.passed;
}

}  // namespace
}  // namespace lodestream

int main(int argc, char** argv) {
  const double millions = argc > 1 ? std::strtod(argv[1], nullptr) : 10;
  if (argc > 2 || !(millions >= 0.001 && millions <= 1000)) {
    fmt::print(stderr, "usage: gpu_check [MILLIONS], from 0.001 to 1000\n");
    return 2;
  }
  std::ignore = std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return lodestream::check_gpu(millions) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "gpu_check: {}\n", error.what());
    return 1;
  }
}
