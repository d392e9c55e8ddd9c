#include "base/companions.hpp"

#include <dlfcn.h>

#include <span>
#include <vector>

#include "base/fail.hpp"

namespace lodestream {
namespace {

/// The folders that the dynamic loader searches on behalf of this code, in its order.
std::vector<std::filesystem::path> library_folders() {
  Dl_info symbol{};
  void* self = nullptr;
  Dl_serinfo sizes{};
  if (::dladdr1(reinterpret_cast<void*>(&library_folders), &symbol, &self, RTLD_DL_LINKMAP) == 0 ||
      ::dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
    return {};
  }
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof sizes + 1, sizes);
  if (::dlinfo(self, RTLD_DI_SERINFO, room.data()) != 0) return {};

  std::vector<std::filesystem::path> folders;
  for (const Dl_serpath& entry : std::span(+room[0].dls_serpath, sizes.dls_cnt)) {
    // An empty entry means the working folder, which may hold anybody's files.
    if (entry.dls_name[0] == '/') folders.emplace_back(entry.dls_name);
  }
  return folders;
}

}  // namespace

std::optional<std::filesystem::path> find_companion(const std::string& name, const char* aside) {
  for (const auto& folder : library_folders()) {
    for (auto path : {folder / ("lodestream-" + name), folder / aside / name}) {
      std::error_code ignored;
      if (std::filesystem::is_regular_file(path, ignored)) return path;
    }
  }
  return std::nullopt;
}

Library::Library(const std::string& name, std::string_view users)
    : handle_(::dlopen(find_companion(name).value_or(name).c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr)
    fail("{}\n{} need {}; install Lodestream again", ::dlerror(), users, name);
}

void* Library::address(const char* symbol) const {
  void* found = ::dlsym(handle_, symbol);
  if (found == nullptr) fail("{}; install Lodestream again", ::dlerror());
  return found;
}

}  // namespace lodestream
