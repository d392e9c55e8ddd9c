#pragma once

#include <filesystem>
#include <utility>

#include "formats/crs.hpp"
#include "scene/record_source.hpp"

namespace lodestream::formats {

/// A file, or several merged, as each format's reader hands it over.
class Input : public RecordSource {
 public:
  [[nodiscard]] const Schema& schema() const final { return schema_; }
  /// The file, or the first of them.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Crs& crs() const { return crs_; }

  /// The stretch depends on where all the data lies, so it is known only after opening.
  void set_stretch(const glm::dvec3& stretch) { schema_.stretch = stretch; }

 protected:
  Input(std::filesystem::path path, Schema schema, Crs crs)
      : path_(std::move(path)), schema_(std::move(schema)), crs_(std::move(crs)) {
    schema_.crs = crs_.text;
  }

 private:
  std::filesystem::path path_;
  Schema schema_;
  Crs crs_;
};

}  // namespace lodestream::formats
