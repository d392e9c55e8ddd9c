#include "zarr/storage/http_try.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <charconv>
#include <span>
#include <stdexcept>

namespace lodestream::zarr {
namespace {

using Outcome = Response::Outcome;

constexpr long kSecondsToConnect = 10;
constexpr long kSecondsOfSilence = 15;
constexpr long kMostRedirects = 10;
// The text of an error is read to its end if it is short, which keeps the connection open.
constexpr std::uint64_t kLongestErrorText = 64 << 10;

bool has_file(long status) {
  return status == 200 || status == 206;
}

bool may_pass(long status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

bool may_pass(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_GOT_NOTHING:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_WEIRD_SERVER_REPLY:
      return true;
    default:
      return false;
  }
}

const char* way_out(CURLcode code) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    return "to trust a private authority, name its certificate in SSL_CERT_FILE";
  }
  return may_pass(code) ? "check the URL and the network" : "check the URL";
}

// Takes `before` and a number from the front of `text`.
bool take_number(std::string_view& text, std::string_view before, std::uint64_t& number) {
  if (!text.starts_with(before)) return false;
  const char* const end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()) + before.size(), end, number);
  text = {parsed.ptr, end};
  return parsed.ec == std::errc();
}

}  // namespace

HttpTry::HttpTry(const Curl& curl, Transfer& transfer, const std::string& roots)
    : curl_(curl),
      request_(transfer.request),
      response_(transfer.response),
      handle_(curl.easy_init(), curl.easy_cleanup) {
  response_ = {};
  const auto set = [&](CURLoption option, auto value) {
    if (const CURLcode code = curl.easy_setopt(handle(), option, value); code != CURLE_OK) {
      throw std::runtime_error(curl.easy_strerror(code));
    }
  };
  set(CURLOPT_URL, request_.url.c_str());
  if (!request_.range.empty()) set(CURLOPT_RANGE, request_.range.c_str());
  if (!roots.empty()) set(CURLOPT_CAINFO, roots.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, kMostRedirects);
  set(CURLOPT_USERAGENT, "lodestream");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kSecondsToConnect);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kSecondsOfSilence);
  set(CURLOPT_BUFFERSIZE, 128L << 10);
  set(CURLOPT_WRITEFUNCTION, &on_data);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_PREREQFUNCTION, &on_connected);
  set(CURLOPT_PREREQDATA, this);
}

template <class T>
T HttpTry::info(CURLINFO what) const {
  T value{};
  curl_.easy_getinfo(handle(), what, &value);
  return value;
}

std::string HttpTry::header(const char* name) const {
  curl_header* found = nullptr;
  const CURLHcode code = curl_.easy_header(handle(), name, 0, CURLH_HEADER, -1, &found);
  return code == CURLHE_OK ? found->value : "";
}

// Runs before each request of a chain of redirects is sent.
int HttpTry::on_connected(void* self, char* /*to*/, char* /*from*/, int /*to_port*/,
                          int /*from_port*/) noexcept {
  HttpTry& own = *static_cast<HttpTry*>(self);
  const bool secure = ::strncasecmp(own.info<char*>(CURLINFO_EFFECTIVE_URL), "https:", 6) == 0;
  if (own.was_secure_ && !secure) return CURL_PREREQFUNC_ABORT;
  own.was_secure_ = secure;
  return CURL_PREREQFUNC_OK;
}

std::size_t HttpTry::on_data(char* data, std::size_t /*one*/, std::size_t size,
                             void* self) noexcept {
  HttpTry& own = *static_cast<HttpTry*>(self);
  try {
    if (own.take({data, size})) return size;
  } catch (const std::exception& error) {
    own.response_.failure = error.what();
  }
  return CURL_WRITEFUNC_ERROR;
}

bool HttpTry::take(std::string_view data) {
  const std::uint64_t offset = received_;
  received_ += data.size();
  if (!has_file(info<long>(CURLINFO_RESPONSE_CODE))) return received_ <= kLongestErrorText;
  const std::uint64_t announced =
      std::max<curl_off_t>(info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T), 0);
  if (std::max(received_, announced) > request_.limit) {
    response_.outcome = Outcome::too_large;
    response_.body = {};
    return false;
  }
  if (request_.file) {
    request_.file->write(offset, std::as_bytes(std::span(data)));
  } else {
    if (offset == 0) response_.body.reserve(announced);
    response_.body += data;
  }
  return true;
}

// False unless the body is what its headers say.
bool HttpTry::describe_body() {
  response_.tag = header("ETag");
  response_.modified = header("Last-Modified");
  response_.file_size = received_;
  if (!response_.partial) return true;
  const std::string range = header("Content-Range");
  std::string_view rest = range;
  std::uint64_t last = 0;
  return take_number(rest, "bytes ", response_.start) && take_number(rest, "-", last) &&
         take_number(rest, "/", response_.file_size) && response_.start <= last &&
         last < response_.file_size && last - response_.start + 1 == received_ &&
         (!request_.range.empty() || received_ == response_.file_size);
}

std::optional<std::chrono::seconds> HttpTry::finish(CURLcode code) {
  const auto status = info<long>(CURLINFO_RESPONSE_CODE);
  const auto fail_with = [&](std::string failure, bool again) {
    response_ = {.failure = std::move(failure)};
    const std::chrono::seconds pause(info<curl_off_t>(CURLINFO_RETRY_AFTER));
    return again ? std::optional(pause) : std::nullopt;
  };
  response_.partial = status == 206;
  if (response_.outcome == Outcome::too_large) return std::nullopt;
  if (!response_.failure.empty()) return fail_with(response_.failure, false);

  if (status == 404 || status == 410) {
    response_.outcome = Outcome::absent;
  } else if (status == 416 && !request_.range.empty()) {
    response_.outcome = Outcome::past_the_end;
  } else if (code == CURLE_ABORTED_BY_CALLBACK) {
    return fail_with("the server redirects from https to http, which is not safe", false);
  } else if (code != CURLE_OK && status < 400) {
    // libcurl's longer message may quote an address with its password.
    return fail_with(fmt::format("{}; {}", curl_.easy_strerror(code), way_out(code)),
                     may_pass(code));
  } else if (!has_file(status)) {
    const char* advice = may_pass(status)                 ? "try again later"
                         : status == 401 || status == 403 ? "check the URL and its credentials"
                                                          : "check the URL";
    return fail_with(fmt::format("the server answers with status {}; {}", status, advice),
                     may_pass(status));
  } else if (const std::string coding = header("Content-Encoding");
             !coding.empty() && coding != "identity") {
    return fail_with("the server sends it with a Content-Encoding; serve the file as it is", false);
  } else if (!describe_body()) {
    return fail_with("the server's answer is not the range that it names; check the server", true);
  } else {
    response_.outcome = Outcome::received;
  }
  return std::nullopt;
}

}  // namespace lodestream::zarr
