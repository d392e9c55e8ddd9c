#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace lodestream::zarr {

struct Request {
  std::string url;
  /// As in a `Range` header, such as "0-99" or "-100". Empty for the whole file.
  std::string range{};
  /// A longer body is not taken.
  std::uint64_t limit = 0;
  /// Takes the body in place of `Response::body`.
  std::optional<File> file{};
};

struct Response {
  enum class Outcome : std::uint8_t { received, absent, too_large, past_the_end, failed };

  Outcome outcome = Outcome::failed;
  /// If it has failed: the cause and the way out, with nothing of the URL.
  std::string failure{};
  /// Whether the server answered with a range, and not with all of the file.
  bool partial = false;
  std::string body{};
  /// Where the body starts in the file, and the size of the whole file.
  std::uint64_t start = 0;
  std::uint64_t file_size = 0;
  /// The headers that tell one version of a file from another; empty if not sent.
  std::string tag{};
  std::string modified{};
};

/// A GET, with as many tries as it takes.
struct Transfer {
  Request request;
  /// The client's until `done`, and constant from then on.
  Response response{};
  std::atomic<bool> done = false;
  std::atomic<bool> abandoned = false;
};

/// Runs transfers side by side on a thread of its own, over connections that it keeps open.
/// Calls may run together.
class HttpClient {
 public:
  HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  /// Drops what is under way.
  ~HttpClient();

  /// Transfers start in the order given.
  [[nodiscard]] std::shared_ptr<Transfer> start(Request request);
  /// False if the thread's `StopScope` ends the wait before the transfer is done.
  [[nodiscard]] bool wait(const Transfer& transfer);
  /// Ends a transfer for which nobody will wait.
  void abandon(Transfer& transfer);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace lodestream::zarr
