#include "lodestream/viewer.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "base/clock.hpp"
#include "base/fail.hpp"
#include "viewer/host.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream {
namespace {

using Event = viewer::Lobby::Event;

std::string title_of(const SceneFile& scene) {
  if (scene.sources.empty()) fail<UsageError>("a scene needs at least one source");
  const std::string name = viewer::name_of(scene.sources.front());
  return scene.sources.size() == 1 ? name
                                   : fmt::format("{} and {} more", name, scene.sources.size() - 1);
}

// Leaves it to run by itself, with nothing of the terminal.
bool start_program(std::string program, std::string argument) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const std::array<char*, 3> words = {program.data(), argument.data(), nullptr};
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure == 0) std::thread([child] { ::waitpid(child, nullptr, 0); }).detach();
  return failure == 0;
}

}  // namespace

struct Viewer::State final : Monitor {
  State(SceneFile scene, const ViewerOptions& options, Monitor& monitor)
      : wanted(std::move(scene)),
        title(title_of(wanted)),
        build(options.build),
        outer(monitor),
        server(options.port, options.embeddable,
               {[this](viewer::Socket& socket) { lobby->talk(socket); },
                [this](std::string_view id) { return downloads.find(id); }}) {
    thread = std::thread([this] { run(); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() override {
    lobby->close();
    thread.join();
  }

  void progress(std::string_view stage, std::uint64_t done, std::uint64_t total) override {
    constexpr double kPause = 0.1;
    outer.progress(stage, done, total);
    if (!opening || seconds_now() < announced_at + kPause) return;
    announced_at = seconds_now();
    lobby->announce(viewer::opening_message(title, stage, done, total));
  }
  void warn(std::string_view message) override {
    if (lobby->warn(message)) outer.warn(message);
  }
  [[nodiscard]] bool cancelled() const override { return lobby->closed() || outer.cancelled(); }

  void run() {
    const zarr::StopScope scope(*this);
    std::vector<Event> present;  // the arrival of each tab
    const auto wait = [&](double until) {
      std::vector<Event> events = lobby->wait(until);
      for (const Event& event : events) {
        if (event.kind == Event::Kind::came) present.push_back(event);
        if (event.kind == Event::Kind::left)
          std::erase_if(present, [&](const Event& e) { return e.tab == event.tab; });
      }
      return events;
    };
    const auto is_retry = [](const Event& event) {
      return std::holds_alternative<viewer::RetryRequest>(event.request.body);
    };
    for (bool first = true; !cancelled(); first = false) {
      try {
        opening = true;
        lobby->announce(viewer::opening_message(title, "Opening", 0, 0));
        SceneFile file = wanted;
        const Scene scene =
            engine::split_into_layers(Scene::open_sources(wanted.sources, build, *this), file);
        viewer::Host host(title, std::move(file), scene, lobby, downloads, *this);
        opening = false;
        lobby->announce({});
        if (std::exchange(first, false)) first_try.set_value();
        for (double next = host.serve(present); !cancelled();) next = host.serve(wait(next));
      } catch (const std::exception& error) {
        lobby->announce(viewer::opening_message(title, "Opening", 0, 0, error.what()));
        if (first) first_try.set_exception(std::current_exception());
        if (!first && !cancelled()) outer.warn(error.what());
        while (!cancelled() && std::ranges::none_of(wait(lod::kInfinity), is_retry)) {
        }
      }
    }
  }

  SceneFile wanted;
  std::string title;
  BuildOptions build;
  Monitor& outer;
  std::atomic<bool> opening = true;
  std::atomic<double> announced_at = 0;
  std::promise<void> first_try;
  std::shared_future<void> opened = first_try.get_future();
  viewer::Downloads downloads;
  std::shared_ptr<viewer::Lobby> lobby = std::make_shared<viewer::Lobby>();
  viewer::WebServer server;
  std::thread thread;
};

Viewer::Viewer(SceneFile scene, const ViewerOptions& options, Monitor& monitor) {
  engine::check(scene.view);
  if (options.port < 0 || options.port > 65535) fail<UsageError>("--port must be from 0 to 65535");
  state_ = std::make_unique<State>(std::move(scene), options, monitor);
}

Viewer::~Viewer() = default;

const std::string& Viewer::url() const {
  return state_->server.url();
}

bool Viewer::wait_until_open(double seconds) const {
  constexpr double kLongest = 1e7;  // the clock cannot count to infinity
  const std::chrono::duration<double> patience(std::clamp(seconds, 0.0, kLongest));
  if (state_->opened.wait_for(patience) != std::future_status::ready) return false;
  state_->opened.get();
  return true;
}

bool Viewer::visited() const {
  return state_->lobby->visited();
}

bool Viewer::open_browser() const {
  const std::filesystem::path page = state_->downloads.reserve("open.html").download.file;
  File file = File::create(page);
  file.write_text(
      fmt::format(R"(<!DOCTYPE html><meta http-equiv="refresh" content="0;url={}">)", url()));
  file.close();
  return start_program("xdg-open", page.string());
}

}  // namespace lodestream
