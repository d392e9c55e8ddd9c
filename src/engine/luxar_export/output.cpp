#include "engine/luxar_export/output.hpp"

#include <zip.h>

#include <algorithm>

#include "base/fail.hpp"
#include "formats/text.hpp"
#include "luxar/store.hpp"
#include "store/manifest.hpp"

namespace lodestream::engine::luxar_export {
namespace {

namespace fs = std::filesystem;

bool has_ending(const fs::path& output, std::string_view ending) {
  return formats::lower_case(place_of(output).filename().string()).ends_with(ending);
}

bool is_luxar_store(const fs::path& folder) {
  try {
    return fs::is_directory(folder) && !luxar::open_store(zarr::open_folder(folder)).nodes.empty();
  } catch (const Error&) {
    return false;
  }
}

// Members are not deflated: chunks are compressed already, and a viewer reads them in place.
void write_zip(const fs::path& folder, const fs::path& file, const fs::path& shown_as,
               Monitor& monitor) {
  std::vector<fs::path> members;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) members.push_back(entry.path());
  }
  std::ranges::sort(members);
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open(file.c_str(), ZIP_CREATE | ZIP_EXCL, nullptr), zip_discard);
  if (!archive) fail_system(shown_as, "create");
  const auto require = [&](bool holds) {
    monitor.throw_if_cancelled();
    if (!holds) fail("{}: cannot write: {}", shown_as.string(), zip_strerror(archive.get()));
  };
  for (const fs::path& member : members) {
    zip_source_t* source = zip_source_file(archive.get(), member.c_str(), 0, ZIP_LENGTH_TO_END);
    require(source != nullptr);
    const zip_int64_t index =
        zip_file_add(archive.get(), member.lexically_relative(folder).c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    require(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  const auto cancelled = [](zip_t*, void* state) {
    return static_cast<Monitor*>(state)->cancelled() ? 1 : 0;
  };
  zip_register_cancel_callback_with_state(archive.get(), cancelled, nullptr, &monitor);
  if (zip_close(archive.get()) != 0) require(false);
  std::ignore = archive.release();  // closing has freed it
}

}  // namespace

fs::path place_of(const fs::path& output) {
  return output.has_filename() ? output : output.parent_path();
}

bool is_wanted(const fs::path& output) {
  return has_ending(output, ".luxar.zarr") || has_ending(output, ".luxar.zarr.zip");
}

void require_free(const fs::path& output, bool overwrite) {
  const fs::path place = place_of(output);
  if (has_ending(place, ".zip")) return require_free_for_file(place, overwrite);
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(place, ignored))) return;
  if (!is_luxar_store(place)) {
    fail("{}: exists and is not a Luxar store, so it is never replaced; choose another name",
         place.string());
  }
  if (!overwrite) fail_exists(place);
  for (const auto& entry : fs::directory_iterator(place)) {
    const fs::path& path = entry.path();
    const std::string name = path.filename();
    const bool is_hidden_file = name.starts_with('.') && !entry.is_directory(ignored);
    const bool is_node =
        fs::exists(path / zarr::kMetadataName, ignored) || fs::exists(path / ".zgroup", ignored);
    if (name == zarr::kMetadataName || is_hidden_file || (is_node && !store::is_store(path)))
      continue;
    fail("{}: is not part of the store and would be lost; move it, or choose another name",
         path.string());
  }
}

void publish(const Staging& staging, const fs::path& store, const fs::path& place, bool overwrite,
             Monitor& monitor) {
  fs::path staged = store;
  if (has_ending(place, ".zip")) {
    staged += ".zip";
    write_zip(store, staged, place, monitor);
  }
  monitor.throw_if_cancelled();
  require_free(place, overwrite);
  staging.publish(staged, place, overwrite);
}

}  // namespace lodestream::engine::luxar_export
