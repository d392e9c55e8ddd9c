// Prints the seconds that it takes to open, sample and read files as one layer, on all cores.

#include <fmt/format.h>

#include <chrono>
#include <exception>
#include <utility>

#include "base/fail.hpp"
#include "formats/formats.hpp"

int main(int argc, char** argv) try {
  using namespace lodestream;
  using Clock = std::chrono::steady_clock;
  if (argc < 2) fail("usage: read_points INPUT...");
  const std::vector<std::filesystem::path> inputs(argv + 1, argv + argc);
  Workers workers(0);
  std::vector scratch(workers.count(), std::vector<std::byte>(256 << 10));
  Monitor monitor;
  auto lap = [last = Clock::now()](const char* stage) mutable {
    const auto now = Clock::now();
    const std::chrono::duration<double> elapsed = now - std::exchange(last, now);
    fmt::println("{} {:.4f}", stage, elapsed.count());
  };

  const auto source = formats::open(formats::list_inputs(inputs), {}, monitor);
  lap("open");
  std::ignore = source->sample(16'384);
  lap("sample");
  workers.for_each(source->part_count(), [&](std::size_t part, unsigned worker) {
    source->read(part, scratch[worker], [](std::span<const std::byte> /*records*/) {});
  });
  lap("read");
  fmt::println("points {}", source->count());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
