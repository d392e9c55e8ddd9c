#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "base/pages.hpp"
#include "viewer/web_server.hpp"

namespace lodestream::viewer {

/// A frame that has yet to be encoded.
struct Picture {
  /// A `last` one is the last before rest, and a `held` one may show the step before its own.
  enum class Standing : std::uint8_t { passing, last, held };

  std::uint32_t number = 0;
  std::uint32_t input = 0;
  int width = 0;
  int height = 0;
  /// For JPEG; 0 is PNG.
  int quality = 0;
  Standing standing = Standing::passing;
  double draw_seconds = 0;
  Pages memory{};  ///< at least for `pixels`

  /// RGB.
  [[nodiscard]] std::span<std::uint8_t> pixels() const {
    return {memory.as<std::uint8_t>(), std::size_t{3} * width * height};
  }
};

/// What goes out to one page. It is encoded and sent on a thread of its own, so no call waits for
/// the link. Any thread may call.
class Tab {
 public:
  /// `socket` must last until `close` has returned.
  explicit Tab(Socket& socket);
  /// Call it once. What is said afterwards is dropped.
  void close();

  /// A message with a `topic` replaces one of the same topic, unless one without any lies between.
  void say(std::string message, std::string_view topic = {});
  /// One that is not on its way yet is dropped for the next.
  void show(Picture picture);
  /// Memory for a picture of this size: that of an earlier one, if it will do.
  [[nodiscard]] Pages memory_for(int width, int height);

 private:
  struct Letter {
    std::string text;
    std::string topic;
    Picture picture{};
  };

  void post(Letter letter);
  void deliver();
  void send(const Picture& picture);

  Socket& socket_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Letter> letters_;
  Pages spare_;
  std::uint32_t newest_ = 0;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace lodestream::viewer
