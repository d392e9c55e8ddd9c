#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "viewer/protocol.hpp"
#include "viewer/tab.hpp"

namespace lodestream::viewer {

/// What the threads of the connections and the loaders have for the thread that draws. Any thread
/// may call.
class Lobby {
 public:
  struct Event {
    enum class Kind : std::uint8_t { came, asked, left };
    Kind kind;
    std::shared_ptr<Tab> tab;
    Request request{};
    double time = 0;
  };

  /// Serves a connection until it ends.
  void talk(Socket& socket);

  /// Says it to every tab, and until the next call to each that comes. Empty says nothing.
  void announce(const std::string& message);
  /// The same for the first few warnings. False if it has been given before.
  bool warn(std::string_view warning);

  /// Sleeps until there are events, `wake` or `close` is called or the time is `until`.
  [[nodiscard]] std::vector<Event> wait(double until);
  void wake();
  void close();
  [[nodiscard]] bool closed() const { return closed_; }
  /// Whether any tab has come.
  [[nodiscard]] bool visited() const { return visited_; }

 private:
  void post(Event event);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Event> events_;
  bool woken_ = false;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> visited_ = false;
  std::vector<std::shared_ptr<Tab>> tabs_;
  std::string announcement_;
  std::vector<std::string> warnings_;
};

}  // namespace lodestream::viewer
