#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <string_view>

#include "base/fail.hpp"

namespace lodestream::formats {

/// The `symbol` of the shared library `name`, which is loaded from beside the program or else from
/// its run path, and stays loaded. `users` is what needs it. @throws Error
template <class Module>
[[nodiscard]] const Module& load_module(const char* name, const char* symbol,
                                        std::string_view users) {
  std::error_code ignored;
  auto path = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(name);
  if (!std::filesystem::exists(path, ignored)) path = name;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* entry = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (entry == nullptr) {
    fail("{}\n{} need {} beside the program, or on its run path", dlerror(), users, name);
  }
  return *static_cast<const Module*>(entry);
}

}  // namespace lodestream::formats
