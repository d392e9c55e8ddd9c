#pragma once

#include <memory>
#include <string>

#include "lodestream/scene_file.hpp"

namespace lodestream {

struct ViewerOptions {
  /// On loopback; 0 for any that is free.
  int port = 0;
  /// For input that has yet to be built, as in `Scene::open_sources`.
  BuildOptions build{};
  /// Other pages that know the address, such as a notebook, may show the page in a frame.
  bool embeddable = false;
};

/// A web server with a page for exploring a scene, which runs on threads of its own for as long as
/// this lives. docs/viewer-protocol.md describes what it serves, and to whom.
///
///     Viewer viewer(gather_scene(paths, {}), {}, monitor);
///     std::puts(viewer.url().c_str());
///
/// It has the process ignore SIGPIPE.
class Viewer {
 public:
  /// Serves the page at once, and opens the scene meanwhile. `monitor` must outlive the viewer; it
  /// gets progress and warnings.
  /// @throws Error if the port is taken.
  Viewer(SceneFile scene, const ViewerOptions& options, Monitor& monitor);
  /// Cancels whatever is being built or filmed, and removes the files that were made to download.
  ~Viewer();
  Viewer(const Viewer&) = delete;
  Viewer& operator=(const Viewer&) = delete;

  /// It holds the secret that every request needs.
  [[nodiscard]] const std::string& url() const;

  /// False if the scene is still being opened after `seconds`.
  /// @throws Error, what the first try to open it failed with. The page can still try again.
  [[nodiscard]] bool wait_until_open(double seconds) const;

  /// Whether any page has connected.
  [[nodiscard]] bool visited() const;

  /// Hands `xdg-open` a private file that leads to the page, since anyone on the machine can read a
  /// command line. False if there is no such program.
  [[nodiscard]] bool open_browser() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lodestream
