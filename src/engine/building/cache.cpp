#include "engine/building/cache.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "engine/building/build.hpp"
#include "formats/formats.hpp"
#include "store/manifest.hpp"

// An entry is the folder PLACE-STATE.zarr, after hashes of where its input is and how it
// is read, and of what state that is in. Beside it, PLACE-STATE.lock is locked shared by each user,
// and dated at each use.

namespace lodestream::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kDefaultLimit = std::uint64_t{20} << 30;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// It holds copies of the user's data, so only they may enter it.
fs::path cache_folder() {
  fs::path base = variable("XDG_CACHE_HOME");
  if (base.empty() && !variable("HOME").empty()) base = fs::path(variable("HOME")) / ".cache";
  const fs::path folder = base / "lodestream";
  std::error_code ignored;
  fs::create_directories(base, ignored);
  if (base.empty() || (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)) {
    fail("{}: cannot create the cache; set XDG_CACHE_HOME, or make a store with `lodestream build`",
         folder.string());
  }
  return folder;
}

std::string hash_of(const std::string& text) {
  return fmt::format("{:016x}", std::hash<std::string>()(text));
}

std::uint64_t cache_limit() {
  const std::string_view stated = variable("LODESTREAM_CACHE_LIMIT");
  try {
    return stated.empty() ? kDefaultLimit : stated == "0" ? 0 : parse_bytes(stated);
  } catch (const UsageError& error) {
    fail<UsageError>("LODESTREAM_CACHE_LIMIT: {}", error.what());
  }
}

std::string place_of(std::span<const fs::path> inputs, const BuildOptions& options) {
  std::string place =
      fmt::format("{} {} {} {:?} {:?} {} {}", options.columns, options.dimensions, options.scale,
                  options.sequence, options.tracks, options.up ? static_cast<int>(*options.up) : -1,
                  options.kind ? static_cast<int>(*options.kind) : -1);
  for (const fs::path& input : inputs) {
    std::error_code ignored;  // opening the input will say what is wrong with it
    place += "\n" + fs::canonical(input, ignored).string();
  }
  return place;
}

// The time of the last change of status catches an edit that put the date of the file back.
std::string file_state(const fs::path& file) {
  struct stat status{};
  // Opening the input will say so if the file is needed.
  if (::stat(file.c_str(), &status) != 0) return "\nmissing";
  return fmt::format("\n{} {} {} {}.{} {}.{}", file.filename().string(), status.st_ino,
                     status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

fs::path with_extension(fs::path path, const char* extension) {
  return path.replace_extension(extension);
}

File claim(const fs::path& lock_path) {
  for (;;) {
    File lock = File::open_or_create(lock_path);
    ::flock(lock.descriptor(), LOCK_SH);
    struct stat status{};
    // Another process may have removed the entry while we waited.
    if (::fstat(lock.descriptor(), &status) == 0 && status.st_nlink == 0) continue;
    ::futimens(lock.descriptor(), nullptr);
    return lock;
  }
}

bool remove_unless_claimed(const fs::path& lock_path) {
  const File lock = File::open_or_create(lock_path);
  if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) return false;
  const fs::path store = with_extension(lock_path, ".zarr");
  std::error_code ignored;
  fs::remove(store / zarr::kMetadataName, ignored);  // first, so that what is left never opens
  fs::remove_all(store, ignored);
  fs::remove(lock_path, ignored);
  return true;
}

std::uint64_t size_of_folder(const fs::path& folder) {
  std::uint64_t total = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; it != end; it.increment(error)) {
    if (const std::uint64_t size = it->file_size(error); !error) total += size;
  }
  return total;
}

void trim(const fs::path& folder, const std::string& place, std::uint64_t limit) {
  struct Entry {
    fs::path lock;
    fs::file_time_type used;
    std::uint64_t size;
  };
  std::vector<Entry> entries;
  std::uint64_t total = 0;
  std::error_code ignored;
  for (const auto& item : fs::directory_iterator(folder, ignored)) {
    const fs::path& lock = item.path();
    if (lock.extension() != ".lock") continue;
    const fs::path store = with_extension(lock, ".zarr");
    const bool useless = lock.filename().string().starts_with(place) || !fs::exists(store, ignored);
    if (useless && remove_unless_claimed(lock)) continue;
    entries.push_back({lock, item.last_write_time(ignored), size_of_folder(store)});
    total += entries.back().size;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total > limit && remove_unless_claimed(entry.lock)) total -= entry.size;
  }
}

}  // namespace

std::string state_of(std::span<const fs::path> files) {
  std::string state = LODESTREAM_VERSION;
  for (const fs::path& file : files) {
    state += file_state(file);
    for (const fs::path& companion : formats::files_read_with(file)) state += file_state(companion);
  }
  return state;
}

CachedStore cached_store(std::span<const fs::path> inputs, const BuildOptions& options,
                         Monitor& monitor) {
  const std::vector<fs::path> files = formats::list_inputs(inputs);
  const std::uint64_t limit = cache_limit();
  const fs::path folder = cache_folder();
  const std::string name =
      layer_name(inputs.size() == 1 ? inputs.front() : fs::absolute(inputs.front()).parent_path());
  const std::string place = hash_of(place_of(inputs, options) + name);
  const fs::path path = folder / fmt::format("{}-{}.zarr", place, hash_of(state_of(files)));
  CachedStore cached{path, claim(with_extension(path, ".lock"))};
  // Clusters purge old files one by one, so the lock file says how large the store was.
  const auto size_now = [&] { return fmt::format("{:20}", size_of_folder(path)); };
  const std::string size_as_built = cached.claim.read_text(64);
  if (store::is_store(path) && (size_as_built.empty() || size_as_built == size_now()))
    return cached;

  trim(folder, place, limit);
  std::error_code ignored;
  if (!size_as_built.empty() || !store::is_store(path)) fs::remove_all(path, ignored);
  try {
    BuildOptions fresh = options;
    fresh.overwrite = false;
    build_store(file_opener(files, options, monitor), name, path, fresh, monitor);
  } catch (const Error&) {
    if (monitor.cancelled() || !store::is_store(path)) throw;  // else another process was quicker
  }
  cached.claim.write_text(size_now());
  trim(folder, place, limit);
  return cached;
}

}  // namespace lodestream::engine
