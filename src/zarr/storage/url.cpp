#include "zarr/storage/url.hpp"

#include <fmt/format.h>

#include <cctype>

namespace lodestream::zarr {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view up_to_query(std::string_view text) {
  text = text.substr(0, text.find_first_of("?#"));
  while (text.ends_with('/')) text.remove_suffix(1);
  return text;
}

// `rest` is all that follows the scheme.
std::string_view without_credentials(std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::string_view host = authority.substr(authority.rfind('@') + 1);
  const std::size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
  // What is no port is the start of a password whose "/", "?" or "#" was not escaped.
  const bool malformed =
      colon != kNowhere &&
      (colon + 1 == host.size() || host.find_first_not_of("0123456789", colon + 1) != kNowhere);
  return rest.substr((malformed ? rest : authority).rfind('@') + 1);
}

template <class Keep>
std::string escaped(std::string_view text, const Keep& keep) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    result += keep(byte) ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return result;
}

}  // namespace

Url::Url(std::string_view text) {
  const auto not_a_space = [](unsigned char byte) { return byte != ' '; };
  base_ = escaped(up_to_query(text), not_a_space);
  const std::string_view sent = text.substr(0, text.find('#'));
  if (const std::size_t query = sent.find('?'); query != kNowhere) {
    query_ = escaped(sent.substr(query), not_a_space);
  }
  const std::size_t rest = text.find("//") + 2;
  shown_ = fmt::format("{}{}", text.substr(0, rest),
                       up_to_query(without_credentials(text.substr(rest))));
}

std::string Url::of(std::string_view key) const {
  const auto plain = [](unsigned char byte) {
    return (byte < 0x80 && std::isalnum(byte) != 0) ||
           std::string_view("/-._~").find(static_cast<char>(byte)) != kNowhere;
  };
  return base_ + (key.empty() ? "" : "/") + escaped(key, plain) + query_;
}

std::string Url::shown(std::string_view key) const {
  return key.empty() ? shown_ : fmt::format("{}/{}", shown_, key);
}

}  // namespace lodestream::zarr
