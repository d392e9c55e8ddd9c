#include "viewer/downloads.hpp"

#include <algorithm>

namespace lodestream::viewer {

namespace fs = std::filesystem;

Downloads::Downloads() : staging_(fs::temp_directory_path() / "lodestream-view") {
  fs::permissions(staging_.folder(), fs::perms::owner_all);
}

Downloads::Entry Downloads::reserve(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const std::string id = std::to_string(++count_);
  return {id, {staging_.folder() / (id + "-" + name), name}};
}

void Downloads::offer(const Entry& entry) {
  constexpr std::size_t kKept = 8;
  const std::scoped_lock lock(mutex_);
  offered_.push_back(entry);
  if (offered_.size() <= kKept) return;
  std::error_code ignored;
  fs::remove(offered_.front().download.file, ignored);
  offered_.pop_front();
}

std::optional<Download> Downloads::find(std::string_view id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(offered_, id, &Entry::id);
  return found == offered_.end() ? std::nullopt : std::optional(found->download);
}

}  // namespace lodestream::viewer
