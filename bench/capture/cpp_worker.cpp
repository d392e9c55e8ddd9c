// Does one piece of work through the public headers, and prints the seconds that it took.

#include <chrono>
#include <cstdio>
#include <exception>

#include "lodestream/capture.hpp"

int main(int argc, char** argv) try {
  using namespace lodestream;
  using Clock = std::chrono::steady_clock;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3) throw UsageError("usage: cpp_worker convert INPUT STORE | draw STORE WxH");
  Monitor monitor;
  const auto start = Clock::now();
  if (words[0] == "convert") {
    build(std::array{std::filesystem::path(words[1])}, words[2], {}, monitor);
  } else {
    ViewOptions view;
    view.width = std::stoi(words[2]);
    view.height = std::stoi(words[2].substr(words[2].find('x') + 1));
    Movie movie;
    if (words.size() > 3) movie.path = read_path(words[3]);
    render_frames(Scene::open_store(words[1]), view, movie, [](auto /*pixels*/) {}, monitor);
  }
  std::printf("%f\n", std::chrono::duration<double>(Clock::now() - start).count());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
