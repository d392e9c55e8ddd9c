// The libraries that are loaded on first use, and ffmpeg. They lie where the linked libraries do:
// on the run path of the program or module that holds this code.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lodestream {

/// The file `name` on the run path, or in `aside` of one of its folders. A bundle calls its copy
/// lodestream-NAME, so that no other library in the process is taken for it; that comes first.
[[nodiscard]] std::optional<std::filesystem::path> find_companion(const std::string& name,
                                                                  const char* aside = "");

/// A shared library that stays loaded, with its symbols kept from the rest of the process.
/// cmake/install.cmake lists those that a bundle must hold.
class Library {
 public:
  /// `name` is a soname, and `users` a plural such as "URLs". @throws Error
  Library(const std::string& name, std::string_view users);

  /// The function or variable `symbol`. @throws Error
  template <class T>
  [[nodiscard]] T* find(const char* symbol) const {
    return reinterpret_cast<T*>(address(symbol));
  }

 private:
  [[nodiscard]] void* address(const char* symbol) const;

  void* handle_;
};

}  // namespace lodestream
