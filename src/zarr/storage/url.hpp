#pragma once

#include <string>
#include <string_view>

namespace lodestream::zarr {

/// The address of a folder or a file on a web server. The empty key stands for the address itself.
class Url {
 public:
  /// @pre `is_url(text)`
  explicit Url(std::string_view text);

  /// What to ask the server for: `key` is escaped, and the query follows it.
  [[nodiscard]] std::string of(std::string_view key) const;
  /// For messages: without the user, the password and the query.
  [[nodiscard]] std::string shown(std::string_view key) const;

 private:
  std::string base_;
  std::string query_;
  std::string shown_;
};

}  // namespace lodestream::zarr
