#include "zarr/storage/curl.hpp"

#include "base/companions.hpp"
#include "base/fail.hpp"

namespace lodestream::zarr {
namespace {

Curl load_library() {
  const Library library("libcurl.so.4", "URLs");
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = library.find<Function>(name);
  };
  Curl curl{};
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_header, "curl_easy_header");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.multi_init, "curl_multi_init");
  find(curl.multi_cleanup, "curl_multi_cleanup");
  find(curl.multi_setopt, "curl_multi_setopt");
  find(curl.multi_add_handle, "curl_multi_add_handle");
  find(curl.multi_remove_handle, "curl_multi_remove_handle");
  find(curl.multi_perform, "curl_multi_perform");
  find(curl.multi_info_read, "curl_multi_info_read");
  find(curl.multi_poll, "curl_multi_poll");
  find(curl.multi_wakeup, "curl_multi_wakeup");
  decltype(&curl_global_init) global_init = nullptr;
  find(global_init, "curl_global_init");
  if (const CURLcode code = global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    fail("cannot start libcurl: {}", curl.easy_strerror(code));
  }
  return curl;
}

}  // namespace

const Curl& Curl::load() {
  static const Curl curl = load_library();
  return curl;
}

}  // namespace lodestream::zarr
