// The scene's dimensions as the columns of Luxar's positions.
#pragma once

#include <vector>

#include "engine/luxar_export/json.hpp"
#include "engine/slicing/dimensions.hpp"

namespace lodestream::engine::luxar_export {

/// A dimension that is not displayed. Its column follows the three of the world.
///
/// The viewer slices at even stops, and keeps points within 0.5 of one whatever the step. Values
/// that do not suit this are numbered and become labels, and a continuum is divided into bins.
class HiddenColumn {
 public:
  /// `dimensions` must outlive this.
  HiddenColumn(const Dimensions& dimensions, std::size_t index);

  /// Among the scene's dimensions.
  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const Dimension& dimension() const { return *dimension_; }
  /// What is stored for a value in the user's units.
  [[nodiscard]] float stored(double value) const;
  /// Its entry in `scene_dimensions`.
  [[nodiscard]] Json describe() const;

 private:
  [[nodiscard]] std::vector<std::string> labels() const;

  const Dimension* dimension_;
  std::size_t index_;
  double step_ = 0;  // 0 unless values are stored as they are
};

[[nodiscard]] std::vector<HiddenColumn> hidden_columns(const Dimensions& dimensions,
                                                       const Layout& layout);

/// The entries of `scene_dimensions` for all columns.
[[nodiscard]] Json describe_columns(const Dimensions& dimensions, const Layout& layout,
                                    std::span<const HiddenColumn> hidden);

}  // namespace lodestream::engine::luxar_export
