#include "stream/luxar/vertices.hpp"

#include <algorithm>
#include <cmath>

namespace lodestream::luxar {
namespace {

// Light is kept far enough below the largest float to be summed and graded.
constexpr float kMostLight = 1e9F;

// NaN gives 0.
float within(float value, float most) {
  return value > 0 ? std::min(value, most) : 0;
}

}  // namespace

Vertices::Vertices(const Piece& piece)
    : piece_(piece),
      dimensions_(piece.geometry.positions.columns()),
      columns_(piece.scene.columns),
      rows_(piece.rows.begin(), piece.rows.end()) {
  for (const Rows& rows : rows_) count_ += rows.size();
  read_places();
}

Vertices::Vertices(const Piece& piece, std::vector<std::uint32_t>& indices,
                   std::vector<std::uint32_t>* originals)
    : piece_(piece),
      dimensions_(piece.geometry.positions.columns()),
      columns_(piece.scene.columns) {
  constexpr std::uint32_t kRowsAtOnce = 1 << 16;
  for (const Rows& rows : piece.rows) {
    const std::size_t size = rows.size() * piece.geometry.indices.columns();
    indices.resize(indices.size() + size);
    read_indices(piece.geometry, rows, std::span(indices).last(size));
  }
  if (originals != nullptr) *originals = indices;
  const auto [first, last] = std::ranges::minmax(indices);
  if (last - first < 2 * indices.size()) {
    rows_ = {{first, std::uint64_t{last} + 1}};
    count_ = rows_[0].size();
    for (std::uint32_t& index : indices) index -= first;
  } else {
    picks_ = indices;
    std::ranges::sort(picks_);
    picks_.erase(std::ranges::unique(picks_).begin(), picks_.end());
    for (const std::uint32_t row : picks_) {
      if (rows_.empty() || rows_.back().begin / kRowsAtOnce != row / kRowsAtOnce)
        rows_.push_back({row, 0});
      rows_.back().end = std::uint64_t{row} + 1;
    }
    count_ = picks_.size();
    for (std::uint32_t& index : indices)
      index = static_cast<std::uint32_t>(std::ranges::lower_bound(picks_, index) - picks_.begin());
  }
  read_places();
}

template <class Read>
std::vector<float> Vertices::gather(std::size_t columns, const Read& read) const {
  std::vector<float> values(count_ * columns);
  std::vector<float> whole;
  float* to = values.data();
  auto pick = picks_.begin();
  for (const Rows& rows : rows_) {
    if (picks_.empty()) {
      read(rows, std::span(to, rows.size() * columns));
      to += rows.size() * columns;
      continue;
    }
    whole.resize(rows.size() * columns);
    read(rows, std::span(whole));
    for (; pick != picks_.end() && *pick < rows.end; ++pick)
      to = std::copy_n(&whole[(*pick - rows.begin) * columns], columns, to);
  }
  return values;
}

void Vertices::read_places() {
  prefetch_vertices(*piece_.scene.store->storage, piece_.geometry, rows_);
  positions_ = read(piece_.geometry.positions);
  passes_.resize(count_);
  for (std::size_t i = 0; i < count_; ++i) {
    const glm::vec3 at = place(i);
    passes_[i] = std::abs(at.x) + std::abs(at.y) + std::abs(at.z) < 1e30F ? 1 : 0;
  }
  for (const auto& [attribute, ranges] : piece_.section.filters) {
    const std::vector<float> values = read(attribute);
    for (std::size_t i = 0; i < count_; ++i) {
      const auto holds = [value = values[i]](const Range& range) {
        return value >= static_cast<float>(range[0]) && value <= static_cast<float>(range[1]);
      };
      if (std::ranges::none_of(ranges, holds)) passes_[i] = 0;
    }
  }
}

std::vector<float> Vertices::read(const Channel& array, float fill) const {
  if (!array) return std::vector(count_, fill);
  return gather(array.columns(), [&](Rows rows, std::span<float> to) { array.read(rows, to); });
}

std::vector<float> Vertices::read(const Attribute& attribute) const {
  if (attribute.array != nullptr) return read(piece_.geometry.*attribute.array, std::nanf(""));
  const Node& node = *piece_.leaf.node;
  const std::vector<std::size_t>& displayed = piece_.scene.store->displayed;
  const auto axis = std::ranges::find(displayed, attribute.dimension) - displayed.begin();
  const AxisMap map = node.axis_maps ? (*node.axis_maps)[attribute.dimension] : AxisMap();
  std::vector<float> values(count_);
  for (std::size_t i = 0; i < count_; ++i) {
    double value = coordinate(i, attribute.dimension);
    if (axis < std::ssize(displayed)) {
      value = node.to_scene[3][static_cast<int>(axis)];
      for (int from = 0; from < std::ssize(displayed); ++from)
        value += node.to_scene[from][static_cast<int>(axis)] * coordinate(i, displayed[from]);
    } else if (map.permutation && value > -0.5 && value + 0.5 < double(map.permutation->size())) {
      value = (*map.permutation)[static_cast<std::size_t>(std::lround(value))];
    } else {
      value = map.scale * value + map.offset;
    }
    values[i] = static_cast<float>(value);
  }
  return values;
}

std::vector<float> Vertices::read_factors() const {
  return gather(dimensions_ * (dimensions_ + 1) / 2,
                [&](Rows rows, std::span<float> to) { read_cholesky(piece_.geometry, rows, to); });
}

std::vector<glm::vec4> Vertices::colors(std::span<const float> amplitudes, bool mapped) const {
  const LeafStyle& leaf = piece_.leaf;
  const Appearance& authored = leaf.node->appearance;
  const Channel& own = piece_.geometry.colors;
  const bool direct = !leaf.color && !leaf.mapping;
  std::vector colors(count_, glm::vec4(1));
  if (const std::size_t columns = own.columns(); own && (direct || columns == 4)) {
    const std::vector<float> values =
        gather(columns, [&](Rows rows, std::span<float> to) { read_colors(own, rows, to); });
    for (std::size_t i = 0; i < count_; ++i) {
      const float* row = &values[i * columns];
      colors[i] = {row[0], row[1], row[2], columns == 4 ? within(row[3], 1) : 1};
    }
    // Alpha is then the share of the light from behind that the element takes.
    if (columns == 4 && leaf.look->blend == Blend::volumetric) {
      for (glm::vec4& color : colors) color.a = -std::log1p(-std::min(color.a, 511.0F / 512));
    }
  }
  if (leaf.mapping && mapped) {
    const auto& [attribute, map, window] = *leaf.mapping;
    const std::vector<float> values = attribute.array == &Geometry::amplitudes
                                          ? std::vector(amplitudes.begin(), amplitudes.end())
                                          : read(attribute);
    const double per_unit = window[0] == window[1] ? 0 : 1 / (window[1] - window[0]);
    for (std::size_t i = 0; i < count_; ++i) {
      const auto share = static_cast<float>((values[i] - window[0]) * per_unit);
      colors[i] = {mapped_color(*map, share, authored.gamma), colors[i].a};
    }
  } else if (!direct) {
    const auto [red, green, blue] = leaf.color.value_or(std::array{1.0F, 1.0F, 1.0F});
    for (glm::vec4& color : colors) color = {red, green, blue, color.a};
  } else {
    // Where a store's own colormap is not in use, its gain is still no more than a window.
    const bool gains = !leaf.node->leaf.window;
    const auto gain = static_cast<float>(gains ? authored.intensity : 1);
    const auto offset = static_cast<float>(gains ? authored.offset : 0);
    const auto power = static_cast<float>(1 / authored.gamma);
    for (glm::vec4& color : colors) {
      for (int i = 0; i < 3; ++i) {
        color[i] = within(color[i] * gain + offset, kMostLight);
        if (power != 1) color[i] = std::min(std::pow(color[i], power), kMostLight);
      }
    }
  }
  for (glm::vec4& color : colors) color.a *= leaf.opacity;
  return colors;
}

glm::vec3 mapped_color(const Colormap& map, float share, double gamma) {
  share = within(share, 1);
  if (gamma != 1) share = std::pow(share, static_cast<float>(1 / gamma));
  const float at = within(256 * share - 0.5F, 255);
  const auto below = std::min(static_cast<std::size_t>(at), std::size_t{254});
  const auto entry = [&](std::size_t index) {
    const std::uint32_t color = map.colors[index];
    return glm::vec3(color & 0xFF, color >> 8 & 0xFF, color >> 16 & 0xFF) / 255.0F;
  };
  return glm::mix(entry(below), entry(below + 1), at - static_cast<float>(below));
}

}  // namespace lodestream::luxar
