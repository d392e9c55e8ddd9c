#include <dlfcn.h>

#include <filesystem>

#include "base/fail.hpp"
#include "formats/arrow/module.hpp"

namespace lodestream::formats {

const ArrowModule& arrow_module() {
  static const ArrowModule& module = []() -> const ArrowModule& {
    std::error_code ignored;
    auto path = std::filesystem::read_symlink("/proc/self/exe", ignored)
                    .replace_filename(LODESTREAM_ARROW_MODULE);
    if (!std::filesystem::exists(path, ignored)) path = LODESTREAM_ARROW_MODULE;
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const void* entry = library != nullptr ? dlsym(library, "kLodestreamArrow") : nullptr;
    if (entry == nullptr) {
      fail("{}\nCSV and Parquet need {} beside the program, or on its run path", dlerror(),
           LODESTREAM_ARROW_MODULE);
    }
    return *static_cast<const ArrowModule*>(entry);
  }();
  return module;
}

}  // namespace lodestream::formats
