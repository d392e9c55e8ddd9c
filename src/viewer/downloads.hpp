#pragma once

#include <cstdint>
#include <deque>
#include <mutex>

#include "base/staging.hpp"
#include "viewer/web_server.hpp"

namespace lodestream::viewer {

/// The last few files that were made for the user, in a temporary folder that no one else can read.
/// Any thread may call.
class Downloads {
 public:
  struct Entry {
    std::string id;
    Download download;
  };

  /// @throws Error
  Downloads();

  /// Where to make a file of this name, which must not come from the page.
  [[nodiscard]] Entry reserve(const std::string& name);
  /// Once the file is whole.
  void offer(const Entry& entry);
  [[nodiscard]] std::optional<Download> find(std::string_view id) const;

 private:
  Staging staging_;
  mutable std::mutex mutex_;
  std::uint64_t count_ = 0;
  std::deque<Entry> offered_;
};

}  // namespace lodestream::viewer
