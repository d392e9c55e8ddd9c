#include "zarr/storage/spool.hpp"

#include <cstdlib>
#include <string>
#include <utility>

#include "base/fail.hpp"

namespace lodestream::zarr {

Spool Spool::create() {
  namespace fs = std::filesystem;
  const char* named = std::getenv("TMPDIR");
  const fs::path parent = named != nullptr && *named != 0 ? named : "/var/tmp";
  std::string folder = parent / "lodestream-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) fail_system(parent, "make a temporary file in TMPDIR");
  File file = File::create(fs::path(folder) / "copy", parent);
  fs::remove_all(folder);
  return {std::move(file), fs::space(parent).available / 2};
}

}  // namespace lodestream::zarr
