#include "engine/luxar_export/elements.hpp"

#include <algorithm>
#include <bit>
#include <glm/gtc/quaternion.hpp>
#include <unordered_map>

#include "render/renderer.hpp"
#include "scene/line_buffer.hpp"
#include "scene/splat_buffer.hpp"
#include "scene/splat_shape.hpp"

namespace lodestream::engine::luxar_export {
namespace {

// Luxar draws a point out to twice its radius, and the hardest disc fades at nine tenths of that.
constexpr double kRadiusOfHardDisc = 0.56;
// It draws a line out to this many times its width, and dims one that reaches under 1.5 pixels.
constexpr double kReachPerWidth = 1.318;
constexpr double kTruncation = 3;
// The integral of its splat along a ray through the middle, in deviations.
constexpr double kRayIntegral = 2.433;

// Rounded to `kBits` of mantissa, so that the rest takes no room once it is compressed.
template <int kBits>
float rounded(float value) {
  constexpr std::uint32_t kUnit = 1U << (23 - kBits);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + kUnit / 2) & ~(kUnit - 1));
}

void set_color(std::uint8_t* to, std::uint32_t color) {
  for (int i = 0; i < 3; ++i) to[i] = static_cast<std::uint8_t>(color >> (8 * i));
}

bool has_hard_points(const LayerLook& look) {
  return look.blend == Blend::opaque;
}

// A coarse point that is not opaque is as large as all that it stands for, and so as bright.
std::vector<float> radii_of(const LayerExport& layer, const PointBuffer& points,
                            std::vector<float> spacings) {
  const stream::StyledLayer& style = layer.style;
  const LayerLook& look = style.look;
  const bool hard = has_hard_points(look);
  std::vector<float> radii = std::move(spacings);
  double scale = layer.styling.spacing_unit;
  float least = 0;
  if (points.format.light) {
    for (std::size_t i = 0; i < radii.size(); ++i) radii[i] = std::sqrt(points.lights()[i]);
  } else if (points.format.sizing != Sizing::spacing) {
    std::copy_n(points.radii(), radii.size(), radii.begin());
  } else {
    // Points in one place have no spacing, and the viewer would not show them.
    constexpr float kLeastOfWidest = 1.0F / 64;
    const int widest = style.widest_spacing + style.spacing_shift - kSpacingOfUnit;
    least = kLeastOfWidest * std::exp2(static_cast<float>(widest) / kSpacingSteps);
  }
  if (look.point_size && points.format.light) {
    scale = *look.point_size / 4 * layer.pixel / look.usual_radius;
  } else if (look.point_size) {
    least = static_cast<float>(*look.point_size / (hard ? 2 : 4) * layer.pixel / scale);
    if (!points.coarse) std::ranges::fill(radii, 0);
  }
  float most = std::numeric_limits<float>::max();
  if (hard && points.format.sizing != Sizing::own && !points.coarse && !look.point_size)
    most = static_cast<float>(render::widest_point(look, kOpeningRows) / 2 * layer.pixel / scale);
  const auto factor = static_cast<float>(scale * (hard ? kRadiusOfHardDisc : 1));
  for (float& radius : radii) radius = rounded<7>(std::min(std::max(radius, least), most) * factor);
  return radii;
}

template <class Coordinate>
void add_points(const LayerExport& layer, const store::Node& node, const PointBuffer& points,
                Leaf& leaf) {
  Positions positions(layer, node, points, points.count);
  std::vector<std::uint8_t> colors(3 * points.count);
  std::vector<float> spacings(points.count);
  for (std::size_t first = 0; first < points.count; first += kBlockPoints) {
    const auto& [axes, looks] = points.memory.as<PointBlock<Coordinate>>()[first / kBlockPoints];
    const std::size_t count = std::min(kBlockPoints, points.count - first);
    for (std::size_t i = 0; i < count; ++i)
      positions.set(first + i, {axes[0][i], axes[1][i], axes[2][i]});
    std::uint8_t* __restrict color = &colors[3 * first];
    float* __restrict spacing = &spacings[first];
    for (std::size_t i = 0; i < count; ++i) set_color(color + 3 * i, looks[i]);
    for (std::size_t i = 0; i < count; ++i)
      spacing[i] = std::bit_cast<float>((looks[i] >> 24 << 21) + kSpacingBias);
  }
  for (std::size_t i = 0; i < points.format.hidden.size(); ++i)
    positions.set_slab(points.format.hidden[i].slab, points.hidden(i));
  constexpr double kShareOfCube = 1.0 / 16;
  positions.round(kShareOfCube * node.error * layer.style.magnification());
  leaf.add_positions(positions.rows());
  leaf.add_colors(colors);
  leaf.add_sizes(radii_of(layer, points, std::move(spacings)));
}

// Our renderer finds the peak of a merged splat for each view. This is that peak when the cubes of
// its level are two pixels wide.
double amplitude_of(const LayerExport& layer, const store::Node& node, const SplatBuffer& splats,
                    std::size_t i, const glm::dvec3& deviations) {
  const double opacity = splats.blocks()[i / kBlockSplats].opacity[0][i % kBlockSplats] /
                         SplatRecord::kStepsPerOpacity;
  if (splats.format.peak == SplatPeak::own) return opacity;
  if (splats.format.peak == SplatPeak::mass) {
    const double scale = std::cbrt(std::abs(glm::determinant(splats.basis)));
    return splats.plane(0)[i] / (splat_volume(deviations) * kRayIntegral * (scale > 0 ? scale : 1));
  }
  const double variance = splat_area(deviations) / std::sqrt(3.0);
  const double widening = splats.format.antialiased ? 0 : 0.3 * node.error * node.error / 4;
  const double stacked =
      (splats.plane(0)[i] * variance + splats.plane(1)[i] * widening) / (variance + widening) +
      kLeastAlpha;
  // Above 1, the viewer would brighten the splat rather than widen its opaque core.
  return std::min(stacked, layer.style.look.blend == Blend::normal ? 1 : opacity);
}

// The lower triangle L for which L * transpose(L) = axes * transpose(axes), by rows. Making the
// rows of `axes` orthogonal loses fewer digits than factoring their products would.
std::array<double, 6> cholesky_of(const glm::dmat3& axes, double least) {
  glm::dmat3 rows = glm::transpose(axes);
  std::array<double, 6> lower{};
  for (int row = 0, at = 0; row < 3; ++row) {
    for (int before = 0; before < row; ++before) {
      lower[at] = glm::dot(rows[row], rows[before]);
      rows[row] -= lower[at++] * rows[before];
    }
    lower[at] = std::max(glm::length(rows[row]), least);
    rows[row] /= lower[at++];
  }
  return lower;
}

void add_splats(const LayerExport& layer, const store::Node& node, const SplatBuffer& splats,
                Leaf& leaf) {
  constexpr double kThinnest = 1e-3;        // of its length: the viewer inverts it in floats
  constexpr float kHiddenDeviation = 0.1F;  // well within a step
  const std::size_t columns = layer.columns();
  const std::size_t pairs = columns * (columns - 1) / 2;
  const Deviations deviations_of;
  Positions positions(layer, node, splats, splats.count);
  std::vector<std::uint8_t> colors(3 * splats.count);
  std::vector<float> amplitudes(splats.count);
  std::vector<float> diagonals(columns * splats.count, kHiddenDeviation);
  std::vector<float> others(pairs * splats.count);
  for (std::size_t i = 0; i < splats.count; ++i) {
    const SplatBlock& block = splats.blocks()[i / kBlockSplats];
    const std::size_t at = i % kBlockSplats;
    positions.set(i, {block.position[0][at], block.position[1][at], block.position[2][at]});
    for (std::size_t k = 0; k < 3; ++k) {
      const double byte = 255 / SplatRecord::kStepsPerColor * block.color[k][at];
      colors[3 * i + k] = static_cast<std::uint8_t>(std::lrint(std::clamp(byte, 0.0, 255.0)));
    }
    const glm::dvec3 deviations =
        deviations_of(block.log_scale[0][at], block.log_scale[1][at], block.log_scale[2][at]);
    amplitudes[i] =
        rounded<11>(static_cast<float>(amplitude_of(layer, node, splats, i, deviations)));

    const auto& turn = block.rotation;
    glm::dmat3 axes = splats.basis * glm::mat3_cast(glm::normalize(glm::dquat::wxyz(
                                         turn[0][at], turn[1][at], turn[2][at], turn[3][at])));
    double longest = std::numeric_limits<float>::min() / kThinnest;
    for (int k = 0; k < 3; ++k) longest = std::max(longest, glm::length(axes[k] *= deviations[k]));
    leaf.reach(static_cast<float>(kTruncation * longest));
    const std::array<double, 6> lower = cholesky_of(axes, kThinnest * longest);
    for (std::size_t k = 0; k < 3; ++k) {
      diagonals[columns * i + k] = rounded<11>(static_cast<float>(lower[std::array{0, 2, 5}[k]]));
      others[pairs * i + k] = rounded<11>(static_cast<float>(lower[std::array{1, 3, 4}[k]]));
    }
  }
  for (std::size_t i = 0; i < splats.format.hidden.size(); ++i)
    positions.set_slab(splats.format.hidden[i].slab, splats.hidden(i));
  leaf.add_positions(positions.rows());
  leaf.add_colors(colors);
  leaf.add({"amplitudes"}, amplitudes);
  leaf.add({"cholesky_factors_diag", ScalarType::f32, {columns}}, diagonals);
  leaf.add({"cholesky_factors_offdiag", ScalarType::f32, {pairs}}, others);
}

// Luxar's widths are lengths, so those that we count in pixels are as in the opening view.
float width_of(const LayerExport& layer, const LineBuffer& lines, std::size_t i, std::size_t end) {
  // In pixels of a picture of 1080 rows, to be undimmed in one of 720 or 1080.
  constexpr double kUsualReach = 2.25;
  constexpr double kLeastReach = 1.5;
  const LayerLook& look = layer.style.look;
  double reach = layer.pixel * (look.line_width      ? std::max(*look.line_width / 2, kLeastReach)
                                : lines.format.radii ? kLeastReach
                                                     : kUsualReach);
  if (lines.format.radii)
    reach = std::max(reach, lines.plane(0, end)[i] * layer.styling.spacing_unit);
  if (lines.format.weights && look.sums())
    reach *= lines.plane(lines.format.pair_of_weights(), 0)[i];
  return rounded<7>(static_cast<float>(reach / kReachPerWidth));
}

Positions ends_of(const LayerExport& layer, const store::Node& node, const LineBuffer& lines) {
  const LineFormat& format = lines.format;
  Positions ends(layer, node, lines, 2 * lines.count);
  for (std::size_t end = 0; end < 2; ++end) {
    for (std::size_t i = 0; i < lines.count; ++i) {
      const auto& axes = lines.blocks()[i / kBlockSegments].ends[end];
      const std::size_t at = i % kBlockSegments;
      ends.set(2 * i + end, {axes[0][at], axes[1][at], axes[2][at]});
    }
    if (const auto& clock = format.clock) {
      ends.set_dimension(clock->dimension, lines.plane(format.pair_of_times(), end),
                         1 / clock->scale, clock->origin, end, 2);
    }
    for (std::size_t i = 0; i < format.slabs.size(); ++i)
      ends.set_slab(format.slabs[i], lines.plane(format.first_hidden_pair() + i, end), end, 2);
  }
  return ends;
}

// The viewer lights a joint twice unless its segments share the vertex, so equal ends become one.
void add_lines(const LayerExport& layer, const store::Node& node, const LineBuffer& lines,
               Leaf& leaf) {
  const Positions ends = ends_of(layer, node, lines);
  const std::size_t columns = layer.columns();
  std::vector<float> positions;
  std::vector<std::uint8_t> colors;
  std::vector<float> widths;
  std::vector<std::uint32_t> segments(2 * lines.count);
  std::unordered_map<std::string_view, std::uint32_t> latest_at(segments.size());
  for (std::size_t row = 0; row < segments.size(); ++row) {
    const std::size_t i = row / 2;
    const std::span<const float> place = ends.row(row);
    const float width = width_of(layer, lines, i, row % 2);
    std::array<std::uint8_t, 3> color;
    set_color(color.data(), lines.blocks()[i / kBlockSegments].colors[row % 2][i % kBlockSegments]);
    const auto [entry, is_new] = latest_at.try_emplace(
        {reinterpret_cast<const char*>(place.data()), columns * sizeof(float)});
    std::uint32_t& vertex = entry->second;
    if (is_new || widths[vertex] != width ||
        !std::ranges::equal(color, std::span(colors).subspan(std::size_t{3} * vertex, 3))) {
      vertex = static_cast<std::uint32_t>(widths.size());
      positions.insert(positions.end(), place.begin(), place.end());
      colors.insert(colors.end(), color.begin(), color.end());
      widths.push_back(width);
    }
    segments[row] = vertex;
  }
  leaf.add_indices(std::move(segments), positions);
  leaf.add_positions(positions);
  leaf.add_colors(colors);
  leaf.add_sizes(widths);
}

}  // namespace

// The viewer has no trails, and would cut tracks down to half a step either way.
bool LayerExport::extends_along(const HiddenColumn& column) const {
  const LayerDimension* own = dimensions.in_layer(index, column.index());
  return own == nullptr || !own->periods.empty() ||
         (own->of_slice.empty() && style.layer->schema().kind == ElementKind::mesh);
}

Positions::Positions(const LayerExport& layer, const store::Node& node, const Buffer& buffer,
                     std::size_t count)
    : layer_(layer),
      columns_(layer.columns()),
      origin_(buffer.origin - layer.origin),
      basis_(buffer.basis),
      values_(count * columns_) {
  for (std::size_t column = 3; column < columns_; ++column) {
    const HiddenColumn& hidden = layer.hidden[column - 3];
    const LayerDimension* own = layer.dimensions.in_layer(layer.index, hidden.index());
    const float value =
        hidden.stored(own != nullptr && !own->of_slice.empty() ? own->of_slice[node.slice]
                                                               : hidden.dimension().range.low);
    for (std::size_t row = 0; row < count; ++row) values_[row * columns_ + column] = value;
  }
}

void Positions::set_dimension(std::size_t dimension, const float* plane, double scale, double shift,
                              std::size_t first_row, std::size_t step) {
  const auto hidden = std::ranges::find(layer_.hidden, dimension, &HiddenColumn::index);
  if (hidden == layer_.hidden.end()) return;
  const auto column = static_cast<std::size_t>(3 + (hidden - layer_.hidden.begin()));
  for (std::size_t at = first_row * columns_ + column; at < values_.size(); at += step * columns_)
    values_[at] = hidden->stored(*plane++ * scale + shift);
}

void Positions::set_slab(std::size_t slab, const float* plane, std::size_t first_row,
                         std::size_t step) {
  const HiddenDimension& hidden = layer_.styling.hidden[slab];
  set_dimension(hidden.dimension, plane, 1 / hidden.scale, hidden.range.low, first_row, step);
}

void Positions::round(double tolerance) {
  if (!(tolerance > 0)) return;
  // Beside this, a double has no digit below the tolerance.
  const double large = std::ldexp(1.5, std::ilogb(tolerance) + 53);
  for (std::size_t first = 0; first < values_.size(); first += columns_) {
    for (float& value : std::span(values_).subspan(first, 3))
      value = static_cast<float>((value + large) - large);
  }
}

std::vector<Group> write_elements(const LayerExport& layer, const Cut& cut,
                                  const zarr::Destination& folder, Tools& tools,
                                  const NodeDone& done) {
  const ElementKind kind = layer.style.layer->schema().kind;
  if (kind == ElementKind::mesh) return write_mesh(layer, cut, folder, tools, done);
  Leaf leaf(folder, kind, layer.columns(), cut, tools.codec);
  for (const std::uint32_t id : cut.nodes) {
    const store::Node node = layer.style.layer->node(id);
    const std::unique_ptr<Buffer> buffer = layer.style.load(node, tools.reader);
    if (const auto* points = dynamic_cast<const PointBuffer*>(buffer.get())) {
      (points->format.wide ? add_points<float> : add_points<std::uint16_t>)(layer, node, *points,
                                                                            leaf);
    } else if (const auto* splats = dynamic_cast<const SplatBuffer*>(buffer.get())) {
      add_splats(layer, node, *splats, leaf);
    } else if (const auto* lines = dynamic_cast<const LineBuffer*>(buffer.get())) {
      add_lines(layer, node, *lines, leaf);
    }
    done(node);
  }
  if (leaf.vertices() == 0) return {};
  if (kind == ElementKind::splats) return {leaf.finish({{"truncation_radius", kTruncation}})};
  const bool soft = kind == ElementKind::points && !has_hard_points(layer.style.look);
  leaf.add_uniform("sharpnesses", soft ? 0.5F : 1);
  return {leaf.finish({})};
}

}  // namespace lodestream::engine::luxar_export
