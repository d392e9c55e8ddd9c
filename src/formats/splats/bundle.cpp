#include "formats/splats/bundle.hpp"

#include <zip.h>

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "base/json_limits.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::splats {

namespace fs = std::filesystem;

Bundle::Bundle(fs::path path) : path_(std::move(path)), index_(path_) {
  if (lower_case(path_.extension().string()) != ".sog") return;
  std::ignore = File::open(path_);  // which refuses what is no regular file, and says why
  zip_t* archive = zip_open(path_.c_str(), ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    fail("{}: the file is truncated, or is no zip archive as SOG files are; get a whole copy",
         path_.string());
  }
  archive_.reset(archive, zip_discard);
  // Zipping a scene's folder by hand puts everything one level down.
  zip_int64_t index = zip_name_locate(archive, "meta.json", 0);
  if (index < 0) index = zip_name_locate(archive, "meta.json", ZIP_FL_NODIR);
  if (index < 0) fail("{}: the archive has no meta.json; is this a SOG file?", path_.string());
  index_ = zip_get_name(archive, index, 0);
}

bool Bundle::stays_inside(const std::string& name) {
  const fs::path path(name);
  return !name.empty() && is_utf8(name) && path.is_relative() &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

std::string Bundle::index() const {
  std::string text = read(index_.filename().string(), kLongestIndex);
  if (exceeds_json_limits(text)) {
    fail("{}: its meta.json is nested more than {} deep; get another copy", path_.string(),
         kMaxJsonDepth);
  }
  return text;
}

std::string Bundle::read(const std::string& name, std::uint64_t limit) const {
  if (!stays_inside(name)) {
    fail("{}: names \"{}\", which is outside the scene's {}; correct the name", path_.string(),
         excerpt(name), archive_ ? "archive" : "folder");
  }
  const fs::path path = index_.parent_path() / name;
  if (!archive_) return File::open(path).read_text(limit);

  const auto refuse = [&](std::string_view reason) {
    fail("{}: \"{}\" in the archive {}; get another copy", path_.string(), excerpt(name), reason);
  };
  zip_stat_t entry{};
  if (zip_stat(archive_.get(), path.lexically_normal().c_str(), 0, &entry) != 0) {
    refuse("is missing");
  }
  if (entry.size > limit) {
    refuse(fmt::format("has {} bytes, too many for its splats or for --memory", entry.size));
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(archive_.get(), entry.index, 0), zip_fclose);
  if (!file) refuse(fmt::format("cannot be read ({})", zip_strerror(archive_.get())));
  // It grows as it is read, so that a false size costs nothing.
  std::string bytes;
  for (;;) {
    const std::size_t held = bytes.size();
    bytes.resize(std::min<std::uint64_t>(held + (256 << 10), entry.size + 1));
    const zip_int64_t got = zip_fread(file.get(), &bytes[held], bytes.size() - held);
    if (got < 0) refuse(fmt::format("is damaged ({})", zip_file_strerror(file.get())));
    bytes.resize(held + got);
    if (bytes.size() > entry.size) refuse("inflates past its declared size");
    if (got == 0) return bytes;
  }
}

}  // namespace lodestream::formats::splats
