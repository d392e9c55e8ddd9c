#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace lodestream::viewer {

inline constexpr std::size_t kLongestMessage = 1 << 20;
inline constexpr std::size_t kMostTabs = 16;

/// A WebSocket. One thread may read while another sends.
class Socket {
 public:
  virtual ~Socket() = default;

  /// Waits for a text message. False once the connection has ended, or has sent anything else.
  virtual bool read(std::string& message) = 0;
  /// These wait for as long as the link takes, and end the connection if they fail.
  virtual void send_text(const std::string& message) = 0;
  virtual void send_binary(std::string_view message) = 0;
  /// Makes every call return at once, those under way too.
  virtual void cut() = 0;
};

struct Download {
  std::filesystem::path file;
  /// What the browser saves it as. It goes into a header as it is.
  std::string name;
};

/// Serves the page, its socket and downloads on loopback, to those who know a random token.
class WebServer {
 public:
  /// Each is called on the thread of a connection, so several may run together.
  struct Handlers {
    std::function<void(Socket&)> talk;
    std::function<std::optional<Download>(std::string_view id)> find_download;
  };

  /// Port 0 is any that is free. Only an `embeddable` page shows in a frame. @throws Error
  WebServer(int port, bool embeddable, Handlers handlers);
  /// Cuts every connection, and waits for the handlers.
  ~WebServer();
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;

  /// With the token.
  [[nodiscard]] const std::string& url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace lodestream::viewer
