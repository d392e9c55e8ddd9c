#pragma once

#include <unordered_map>

#include "formats/formats.hpp"
#include "formats/input.hpp"
#include "formats/mesh/surface.hpp"

namespace lodestream::formats::mesh {

/// Gathers models into one layer. Their triangles wait as records in a file without a name.
class LayerMaker {
 public:
  /// A file's triangles, in the layout that suits that file.
  struct Member {
    Schema schema;
    std::uint64_t start = 0;
    std::uint64_t count = 0;
  };

  /// With `tiles`, the borders of the models may meet.
  LayerMaker(const OpenOptions& options, bool tiles);

  /// `number` is the place of the file among all. False if the model has no usable triangle.
  bool add(Model model, std::uint32_t number, const Reading& reading);

  /// @pre A model has been added.
  [[nodiscard]] std::unique_ptr<Input> finish(const std::filesystem::path& first,
                                              Textures textures) &&;

 private:
  /// The corner that balances the shares of all others at a place on the border of a tile.
  struct Balance {
    std::uint64_t offset;  // in the file
    std::uint16_t share;
    bool changed = false;
  };
  struct PlaceHash {
    std::size_t operator()(const glm::dvec3& place) const {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(&place), sizeof place});
    }
  };

  [[nodiscard]] std::vector<std::uint16_t> shares_of(const Model& model, const Surface& surface,
                                                     const Member& member);

  std::string sequence_;
  std::size_t most_borders_;
  Workers workers_;
  File file_;
  std::uint64_t size_ = 0;
  std::uint64_t dropped_ = 0;
  std::vector<Member> members_;
  std::unordered_map<glm::dvec3, Balance, PlaceHash> borders_;
};

}  // namespace lodestream::formats::mesh
