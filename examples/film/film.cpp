// Films one orbit of a point cloud or a table: film INPUT OUTPUT.mp4

#include <filesystem>
#include <iostream>
#include <lodestream/capture.hpp>

int main(int count, char** words) try {
  if (count != 3) throw lodestream::UsageError("usage: film INPUT OUTPUT.mp4");
  lodestream::ViewOptions view;
  view.width = 640;
  view.height = 360;
  view.budget = 64 << 20;
  lodestream::Movie movie;
  movie.orbit = true;
  movie.frames = 60;

  lodestream::Monitor monitor;
  lodestream::Capture capture(words[2], /*overwrite=*/false, view, movie, monitor);
  const std::filesystem::path input = words[1];
  const lodestream::Report report = capture.run(lodestream::Scene::open({&input, 1}, {}, monitor));
  std::cout << report.frames.size() << " frames\n";
} catch (const lodestream::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
