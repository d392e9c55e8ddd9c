#include "viewer/web_server.hpp"

#define CPPHTTPLIB_WEBSOCKET_MAX_PAYLOAD_LENGTH (::lodestream::viewer::kLongestMessage)
// A silent page may be well: on a slow link the library's pings wait behind a large picture. They
// still end a tunnel whose far end has gone, when its system gives up sending them.
#define CPPHTTPLIB_WEBSOCKET_READ_TIMEOUT_SECOND 3600
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>
#include <sys/random.h>

#include <future>

#include "base/fail.hpp"
#include "viewer/page_files.hpp"

namespace lodestream::viewer {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kMostConnections = 8 * kMostTabs;
constexpr time_t kSecondsToAsk = 60;
constexpr time_t kSecondsToSend = 300;

std::string random_token() {
  std::array<std::uint64_t, 2> words{};
  if (::getentropy(words.data(), sizeof words) != 0) fail_system("the viewer", "make a token");
  return fmt::format("{:016x}{:016x}", words[0], words[1]);
}

// Its time does not depend on where they differ.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  volatile int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference = difference | (text[i] ^ secret[i]);
  return difference == 0;
}

// Any port will do, since a tunnel may have another at its far end.
bool is_loopback(std::string_view host) {
  const std::size_t colon = host.find_last_not_of("0123456789");
  if (colon != std::string_view::npos && host[colon] == ':') host = host.substr(0, colon);
  return host == kLoopback || host == "localhost" || host == "[::1]";
}

const char* content_type(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "image/svg+xml";
}

// The library's WebSockets take each read and write to be whole, which on a slow link those of its
// own stream are not.
class WholeStream final : public httplib::Stream {
 public:
  explicit WholeStream(int socket) : socket_(socket) {}

  ssize_t read(char* data, std::size_t size) override {
    return transfer(size,
                    [&](std::size_t done) { return ::recv(socket_, data + done, size - done, 0); });
  }
  ssize_t write(const char* data, std::size_t size) override {
    return transfer(size, [&](std::size_t done) {
      return ::send(socket_, data + done, size - done, MSG_NOSIGNAL);
    });
  }
  void set_read_timeout(time_t seconds, time_t microseconds) override {
    const timeval timeout{seconds, microseconds};
    ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  }

  [[nodiscard]] bool is_readable() const override { return false; }
  [[nodiscard]] bool wait_readable() const override { return true; }
  [[nodiscard]] bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return socket_; }
  [[nodiscard]] time_t duration() const override { return 0; }

 private:
  static ssize_t transfer(std::size_t size, const std::function<ssize_t(std::size_t)>& some) {
    for (std::size_t done = 0; done < size;) {
      const ssize_t more = some(done);
      if (more == 0 || (more < 0 && errno != EINTR)) return -1;
      if (more > 0) done += static_cast<std::size_t>(more);
    }
    return static_cast<ssize_t>(size);
  }

  int socket_;
};

// The library's pool may queue a connection behind another, and a WebSocket never makes way.
class ThreadForEach final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> connection) override {
    std::erase_if(running_, [](const std::future<void>& each) {
      return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    if (running_.size() >= kMostConnections) return false;
    try {
      running_.push_back(std::async(std::launch::async, std::move(connection)));
    } catch (const std::system_error&) {
      return false;
    }
    return true;
  }
  void shutdown() override { running_.clear(); }

 private:
  std::vector<std::future<void>> running_;
};

class WebSocket final : public Socket {
 public:
  WebSocket(httplib::ws::WebSocket& peer, int socket) : peer_(peer), socket_(socket) {}

  bool read(std::string& message) override { return peer_.read(message) == httplib::ws::Text; }
  void send_text(const std::string& message) override {
    if (!peer_.send(message)) cut();
  }
  void send_binary(std::string_view message) override {
    if (!peer_.send(message.data(), message.size())) cut();
  }
  void cut() override { ::shutdown(socket_, SHUT_RDWR); }

 private:
  httplib::ws::WebSocket& peer_;
  int socket_;
};

}  // namespace

class WebServer::Listener final : public httplib::Server {
 public:
  Listener(int port, bool embeddable, WebServer::Handlers handlers)
      : handlers_(std::move(handlers)) {
    new_task_queue = [] { return new ThreadForEach; };
    // The library's default would let a second viewer share the port.
    set_socket_options(
        [](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    set_tcp_nodelay(true);
    set_write_timeout(kSecondsToSend);
    set_payload_max_length(0);
    set_default_headers(
        {{"Content-Security-Policy",
          std::string(
              "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
              "img-src 'self' blob: data:; base-uri 'none'; form-action 'none'") +
              (embeddable ? "" : "; frame-ancestors 'none'")},
         {"Cache-Control", "no-store"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"Referrer-Policy", "no-referrer"},
         {"X-Content-Type-Options", "nosniff"}});
    set_pre_routing_handler([this](const Request& request, Response& response) {
      if (admits(request) && request.path == root_ + "socket") return HandlerResponse::Unhandled;
      answer(request, response);
      return HandlerResponse::Handled;
    });
    WebSocket("/:token/socket", [this](const Request& request, httplib::ws::WebSocket& peer) {
      viewer::WebSocket socket(peer, request.remote_port);
      handlers_.talk(socket);
    });

    const int bound = port == 0                       ? bind_to_any_port(kLoopback)
                      : bind_to_port(kLoopback, port) ? port
                                                      : -1;
    if (bound < 0) fail("cannot listen on port {}; pass another --port, or none", port);
    url_ = fmt::format("http://{}:{}{}", kLoopback, bound, root_);
    thread_ = std::thread([this] { listen_after_bind(); });
    wait_until_ready();
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override = default;

  void close() {
    // The listener then closes its own socket, which `stop` would do under its feet.
    if (is_running()) ::shutdown(svr_sock_, SHUT_RDWR);
    {
      const std::scoped_lock lock(mutex_);
      closing_ = true;
      for (const int socket : open_) ::shutdown(socket, SHUT_RDWR);
    }
    thread_.join();
  }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  // One request a connection, so that nothing polls an idle one. The socket goes with the request
  // in place of the peer's port, which is of no use here.
  bool process_and_close_socket(int socket) override {
    std::unique_lock lock(mutex_);
    if (!closing_) {
      open_.insert(socket);
      lock.unlock();
      WholeStream stream(socket);
      stream.set_read_timeout(kSecondsToAsk, 0);
      bool closed = false;
      process_request(stream, kLoopback, socket, kLoopback, 0, true, closed, nullptr);
      lock.lock();
      open_.erase(socket);
    }
    return ::close(socket) == 0;
  }

  // The Host keeps out pages whose own name has been pointed at loopback.
  [[nodiscard]] bool admits(const Request& request) const {
    const std::string host = request.get_header_value("Host");
    return starts_with_secret(request.path, root_) && request.method == "GET" &&
           is_loopback(host) &&
           (!request.has_header("Origin") ||
            request.get_header_value("Origin") == "http://" + host);
  }

  void answer(const Request& request, Response& response) const {
    constexpr std::string_view kDownloads = "download/";
    if (!admits(request)) {
      response.status = httplib::Forbidden_403;
      return response.set_content("Open the whole address that `lodestream view` printed.\n",
                                  "text/plain");
    }
    std::string_view name = std::string_view(request.path).substr(root_.size());
    if (name.empty()) name = "index.html";
    if (const auto file = contents_of(page_files(), name))
      return response.set_content(file->data(), file->size(), content_type(name));
    const auto download = name.starts_with(kDownloads)
                              ? handlers_.find_download(name.substr(kDownloads.size()))
                              : std::nullopt;
    if (!download) {
      response.status = httplib::NotFound_404;
      return;
    }
    response.set_header("Content-Disposition", "attachment; filename=\"" + download->name + "\"");
    response.set_file_content(download->file.string());
  }

  WebServer::Handlers handlers_;
  std::string root_ = "/" + random_token() + "/";
  std::string url_;
  std::mutex mutex_;
  std::set<int> open_;
  bool closing_ = false;
  std::thread thread_;
};

WebServer::WebServer(int port, bool embeddable, Handlers handlers)
    : listener_(std::make_unique<Listener>(port, embeddable, std::move(handlers))) {}

WebServer::~WebServer() {
  listener_->close();
}

const std::string& WebServer::url() const {
  return listener_->url();
}

}  // namespace lodestream::viewer
