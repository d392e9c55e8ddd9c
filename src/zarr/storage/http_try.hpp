#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "zarr/storage/curl.hpp"
#include "zarr/storage/http_client.hpp"

namespace lodestream::zarr {

/// One try at a transfer: it sets up the request, takes the answer and judges it.
class HttpTry {
 public:
  /// `roots` is the file of trusted certificates, or empty for libcurl's own.
  HttpTry(const Curl& curl, Transfer& transfer, const std::string& roots);
  HttpTry(const HttpTry&) = delete;
  HttpTry& operator=(const HttpTry&) = delete;
  ~HttpTry() = default;

  [[nodiscard]] CURL* handle() const { return handle_.get(); }

  /// Completes the response. If another try may do better, gives the pause that the server asks
  /// for, which is 0 if it names none.
  [[nodiscard]] std::optional<std::chrono::seconds> finish(CURLcode code);

 private:
  static std::size_t on_data(char* data, std::size_t one, std::size_t size, void* self) noexcept;
  static int on_connected(void* self, char* /*to*/, char* /*from*/, int /*to_port*/,
                          int /*from_port*/) noexcept;

  template <class T>
  [[nodiscard]] T info(CURLINFO what) const;
  [[nodiscard]] std::string header(const char* name) const;
  [[nodiscard]] bool take(std::string_view data);
  [[nodiscard]] bool describe_body();

  const Curl& curl_;
  const Request& request_;
  Response& response_;
  std::unique_ptr<CURL, void (*)(CURL*)> handle_;
  std::uint64_t received_ = 0;
  bool was_secure_ = false;
};

}  // namespace lodestream::zarr
