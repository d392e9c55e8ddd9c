#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace lodestream {

/// An open file, read and written by offset, so that threads can share it.
/// Every failure throws `Error` with the path and the reason.
class File {
 public:
  /// Opens a regular file to read. Anything else, a pipe that would block included, is refused.
  static File open(const std::filesystem::path& path);
  /// Creates a new file to write and read; it must not exist. Errors name `shown_as`, if given.
  static File create(const std::filesystem::path& path, const std::filesystem::path& shown_as = {});
  /// Creates a file in `folder`, or in the system's if that is empty, that vanishes when closed.
  static File create_nameless(const std::filesystem::path& folder,
                              const std::filesystem::path& shown_as = {});
  /// Opens a file to write and read, which is created empty if it does not exist.
  static File open_or_create(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const;

  /// Fills all of `into`; a file that ends first is an error.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// The whole file, which is refused if it is longer than `limit` bytes.
  [[nodiscard]] std::string read_text(std::uint64_t limit) const;

  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void write_text(std::string_view text) const;

  /// Closes a written file. Network file systems report a full disk only here.
  void close();

 private:
  File(int descriptor, std::filesystem::path path);

  int descriptor_;
  std::filesystem::path path_;
};

}  // namespace lodestream
