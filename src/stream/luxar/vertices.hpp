#pragma once

#include <glm/vec3.hpp>
#include <glm/vec4.hpp>

#include "stream/luxar/cutting.hpp"

namespace lodestream::luxar {

/// Some rows of one increment of a leaf, which become one buffer.
struct Piece {
  const StoreStyle& scene;
  const LeafStyle& leaf;
  const Section& section;
  const Geometry& geometry;
  /// Of its points, splats, segments or triangles.
  std::span<const Rows> rows;
};

/// The vertices of a piece. Every list has an entry for each of them.
class Vertices {
 public:
  /// Those in the rows of the piece.
  explicit Vertices(const Piece& piece);
  /// Those that the rows of the piece join. `indices` gets their numbers among these vertices, and
  /// `originals` those in the store.
  Vertices(const Piece& piece, std::vector<std::uint32_t>& indices,
           std::vector<std::uint32_t>* originals = nullptr);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] float coordinate(std::size_t vertex, std::size_t dimension) const {
    return positions_[vertex * dimensions_ + dimension];
  }
  /// In the coordinates of buffers.
  [[nodiscard]] glm::vec3 place(std::size_t vertex) const {
    const float* row = &positions_[vertex * dimensions_];
    const auto on = [&](std::size_t axis) { return columns_[axis] ? row[*columns_[axis]] : 0; };
    return {on(0), on(1), on(2)};
  }
  /// Whether it has a finite place, and passes the filters.
  [[nodiscard]] bool passes(std::size_t vertex) const { return passes_[vertex] != 0; }

  /// One column of `fill` if the array is absent.
  [[nodiscard]] std::vector<float> read(const Channel& array, float fill = 0) const;
  [[nodiscard]] std::vector<float> read(const Attribute& attribute) const;
  /// As `read_cholesky`.
  [[nodiscard]] std::vector<float> read_factors() const;

  /// Linear light, and an alpha that has the leaf's opacity; all finite, and none below 0. Splats
  /// pass the amplitudes that the slice leaves them. Without `mapped`, a colormap gives white.
  [[nodiscard]] std::vector<glm::vec4> colors(std::span<const float> amplitudes = {},
                                              bool mapped = true) const;

 private:
  template <class Read>
  [[nodiscard]] std::vector<float> gather(std::size_t columns, const Read& read) const;
  void read_places();

  const Piece& piece_;
  std::size_t dimensions_;
  std::array<std::optional<std::size_t>, 3> columns_;
  std::vector<Rows> rows_;
  std::vector<std::uint32_t> picks_;  // if not all of `rows_`: the rows that are meant, rising
  std::size_t count_ = 0;
  std::vector<float> positions_;
  std::vector<std::uint8_t> passes_;
};

/// The light at `share` of the way through the window of a mapping.
[[nodiscard]] glm::vec3 mapped_color(const Colormap& map, float share, double gamma);

}  // namespace lodestream::luxar
