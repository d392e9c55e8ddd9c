#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

struct zip;

namespace lodestream::formats::splats {

/// The files of a SOG scene: those in its zip archive, or those beside its `meta.json`.
class Bundle {
 public:
  static constexpr std::uint64_t kLongestIndex = 4 << 20;

  explicit Bundle(std::filesystem::path path);

  /// The text of `meta.json`.
  [[nodiscard]] std::string index() const;
  /// All of a file that the index names. Refuses one that is longer than `limit` or than its
  /// archive says, and a name that leads elsewhere.
  [[nodiscard]] std::string read(const std::string& name, std::uint64_t limit) const;

  /// Whether a name stays inside the folder that it starts from.
  [[nodiscard]] static bool stays_inside(const std::string& name);

 private:
  std::filesystem::path path_;
  std::filesystem::path index_;   ///< in the archive, if there is one
  std::shared_ptr<zip> archive_;  ///< null if the scene is not zipped
};

}  // namespace lodestream::formats::splats
