// One file's mesh in memory, and what the readers that make it share.
#pragma once

#include <filesystem>
#include <map>
#include <tuple>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "formats/bytes.hpp"
#include "lodestream/monitor.hpp"
#include "scene/mesh_record.hpp"
#include "scene/mesh_texture.hpp"
#include "scene/record_source.hpp"

namespace lodestream::formats::mesh {

using Triangle = std::array<std::uint32_t, 3>;
using Color = std::array<std::uint8_t, 3>;
using Normal = std::array<std::int8_t, 3>;  ///< all 0 if unknown
using Uv = std::array<float, 2>;

inline constexpr Color kWhite = {255, 255, 255};

/// One value for each vertex, triangle or corner of a triangle.
struct Column {
  enum class Per : std::uint8_t { vertex, triangle, corner };

  /// `name` is that of a normal, a colour, a uv or a texture.
  [[nodiscard]] static Column standard(std::string_view name, Per per);

  [[nodiscard]] std::size_t size() const { return field.components * size_of(field.type); }
  template <class T>
  void add(const T& value) {
    append(values, bytes_of(value));
  }

  Field field;
  Per per = Per::vertex;
  Bytes values{};
};

struct Model {
  std::vector<glm::dvec3> positions;
  std::vector<Triangle> triangles;
  std::vector<Column> columns;
  Axis up = Axis::z;

  /// The value of `column` at a corner, which counts through those of all triangles.
  [[nodiscard]] std::size_t row_of(const Column& column, std::size_t corner) const {
    if (column.per == Column::Per::vertex) return triangles[corner / 3][corner % 3];
    return column.per == Column::Per::corner ? corner : corner / 3;
  }
};

[[nodiscard]] Normal to_normal(const glm::dvec3& direction);
/// From fractions of 1.
[[nodiscard]] Color to_color(const glm::dvec3& fractions);

/// Cuts a polygon, which may be concave, into two triangles fewer than it has corners. The
/// triangles count among `polygon`, whose vertices are in `positions`.
void triangulate(std::span<const glm::dvec3> positions, std::span<const std::uint32_t> polygon,
                 std::vector<Triangle>& triangles);

/// Where the file that `model` calls `name` is, with links followed, whether or not it exists.
/// Nothing if that is outside the model's folder, or a URL.
[[nodiscard]] std::optional<std::filesystem::path> resolve(const std::filesystem::path& model,
                                                           std::string name);
/// The names in each folder that has been searched, by their lower case.
using Listings = std::map<std::filesystem::path, std::map<std::string, std::string>>;
/// As `resolve`, but a file that is not there is sought beside the model, since exporters often
/// write paths of the machine that they ran on.
[[nodiscard]] std::optional<std::filesystem::path> seek(const std::filesystem::path& model,
                                                        std::string name, Listings& listings);

/// The textures of all files of a layer.
struct Textures {
  std::vector<StoredTexture> entries;
  Bytes images;
  /// By the hash and length of the image.
  std::map<std::tuple<std::size_t, std::size_t, Sampler>, std::uint16_t> numbers;
  Listings listings;  ///< of where they were sought

  [[nodiscard]] FormatHeader header() const;
};

/// The reading of one file.
struct Reading {
  const std::filesystem::path& path;
  std::uint64_t memory;
  Textures& textures;
  Monitor& monitor;

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail("{}: {}", path.string(), fmt::format(format, std::forward<Args>(args)...));
  }
  void warn(std::string_view news) const;

  /// Throws unless `memory` holds a model of this size, with `more` bytes, while it is prepared.
  void require_room(std::uint64_t vertices, std::uint64_t triangles, double more = 0) const;

  /// A file that the model can do without, by `seek`. Warns if it cannot be had.
  [[nodiscard]] std::optional<File> open_optional(const std::string& name) const;
  /// The number of a texture, or 0 after a warning if `image` is of no use.
  [[nodiscard]] std::uint16_t add_texture(std::string_view name, std::string_view image,
                                          const Sampler& sampler) const;
  /// The same for the image in a file.
  [[nodiscard]] std::uint16_t add_texture(const std::string& name, const Sampler& sampler) const;
};

/// The indices of the triangles are all in range.
[[nodiscard]] Model read_ply(const Reading& reading);
[[nodiscard]] Model read_obj(const Reading& reading);
[[nodiscard]] Model read_stl(const Reading& reading);
[[nodiscard]] Model read_gltf(const Reading& reading);

/// The names of the other files that a model reads.
[[nodiscard]] std::vector<std::string> names_in_ply(const std::filesystem::path& path);
[[nodiscard]] std::vector<std::string> names_in_obj(const std::filesystem::path& path);
[[nodiscard]] std::vector<std::string> names_in_gltf(const std::filesystem::path& path);

}  // namespace lodestream::formats::mesh
