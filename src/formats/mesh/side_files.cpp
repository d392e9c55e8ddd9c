// Where the files that a model names are.

#include <algorithm>

#include "formats/mesh/model.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::mesh {

namespace fs = std::filesystem;

namespace {

// As `resolve`, but as Windows would find it, whatever the case. Nothing if it is not there.
std::optional<fs::path> find_in_any_case(const fs::path& model, const fs::path& name,
                                         Listings& listings) {
  std::error_code error;
  if (auto place = resolve(model, name); !place || fs::exists(*place, error)) return place;
  std::optional<fs::path> place = resolve(model, ".");
  for (const fs::path& part : name.lexically_normal()) {
    if (!place) break;
    const auto [listing, is_new] = listings.try_emplace(*place);
    auto& names = listing->second;
    if (is_new) {
      for (fs::directory_iterator entry(*place, error); entry != end(entry);
           entry.increment(error)) {
        const std::string own = entry->path().filename();
        std::string& least = names.try_emplace(lower_case(own), own).first->second;
        least = std::min(least, own);
      }
    }
    const auto match = names.find(lower_case(part.native()));
    place = match != names.end() ? resolve(model, *place / match->second) : std::nullopt;
  }
  return place;
}

}  // namespace

std::optional<fs::path> resolve(const fs::path& model, std::string name) {
  std::ranges::replace(name, '\\', '/');
  if (name.find("://") != std::string::npos || name.find('\0') != std::string::npos) return {};
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path(), error);
  if (error) return std::nullopt;
  // Dots go first: after a part that is missing, they could lead back to a link left unfollowed.
  fs::path path = fs::weakly_canonical((folder / name).lexically_normal(), error);
  if (error || std::ranges::mismatch(folder, path).in1 != folder.end()) return std::nullopt;
  return path;
}

std::optional<fs::path> seek(const fs::path& model, std::string name, Listings& listings) {
  std::ranges::replace(name, '\\', '/');
  std::error_code ignored;
  for (const fs::path& tried : {fs::path(name), fs::path(name).filename()}) {
    auto place = find_in_any_case(model, tried, listings);
    if (place && fs::is_regular_file(*place, ignored)) return place;
  }
  return resolve(model, name);
}

}  // namespace lodestream::formats::mesh
