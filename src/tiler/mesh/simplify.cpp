// meshoptimizer collapses edges, and leaves alone each place where triangles outside the patch meet
// it. What that cannot thin enough is thinned by cruder means, each with an error that owns up to
// it.
#include <meshoptimizer.h>

#include <cfloat>
#include <glm/geometric.hpp>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "scene/statistics.hpp"
#include "tiler/mesh/patch.hpp"

namespace lodestream::tiler {
namespace {

// A level is shown while its error is under 1.5 pixels, but an outline that is off by half a
// pixel already shows gaps along thin parts.
constexpr double kErrorPerDistance = 3;
// Twigs and spines that shrink away are missed even when they are thinner than a pixel.
constexpr double kErrorPerLostArea = 30;
// A change of 1 in an attribute counts as a move by this share of the triangles around it.
constexpr float kNormalWeight = 0.12F;
constexpr float kColorWeight = 0.35F;
constexpr float kValueWeight = 0.25F;  // of its whole range
constexpr std::size_t kMostValues = 8;
// A piece of so few triangles vanishes rather than simplifies.
constexpr std::uint32_t kLargestCrumb = 16;

using Indices = std::vector<std::uint32_t>;

// For each of `count` things, the least that the triangles of `corners` join it to.
template <class ThingOf>
Indices pieces_of(const Indices& corners, std::size_t count, const ThingOf& thing_of) {
  Indices parents(count);
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](std::uint32_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  for (std::size_t i = 0; i < corners.size(); ++i) {
    if (i % 3 == 0) continue;
    const std::uint32_t a = root(thing_of(corners[i - 1]));
    const std::uint32_t b = root(thing_of(corners[i]));
    parents[std::max(a, b)] = std::min(a, b);
  }
  for (std::uint32_t& parent : parents) parent = parents[parent];
  return parents;
}

class Simplifier {
 public:
  Simplifier(Patch& patch, const Box& bounds)
      : patch_(patch),
        layout_(patch.layout),
        corners_(patch.corners),
        bounds_(bounds),
        count_(patch.vertex_count()),
        positions_(count_),
        places_(count_),
        locks_(count_) {
    const double side = bounds.mapped(patch.schema.stretch).longest_side();
    unit_ = std::isnormal(side) ? side : 1;
    const meshopt_Stream stream{patch.vertices.data(), layout_.position_size(),
                                layout_.vertex_size};
    shares_.resize(
        meshopt_generateVertexRemapMulti(places_.data(), nullptr, count_, count_, &stream, 1));
    for (std::size_t i = 0; i < corners_.size(); ++i)
      shares_[places_[corners_[i]]] += patch.shares[i];
    for (std::size_t i = 0; i < count_; ++i) {
      positions_[i] =
          (layout_.position_of(patch.vertex(i)) - bounds.min) * patch.schema.stretch / unit_;
      if (shares_[places_[i]] != 0) locks_[i] = meshopt_SimplifyVertex_Lock;
    }
  }

  double simplify(std::size_t wanted, std::size_t most) {
    drop_copies();
    const Indices crumbs = take_crumbs(wanted);
    const std::size_t spent = std::min(crumbs.size() / 3, wanted);
    wanted = std::max(wanted - spent, corners_.size() / 16);
    const std::size_t enough = std::min(most - spent, 2 * wanted);
    const auto too_many = [&](std::size_t limit) { return corners_.size() > 3 * limit; };
    const double area = total_area();
    if (too_many(wanted)) collapse(wanted, true);
    if (too_many(enough) && layout_.uv != nullptr) {
      const Indices charts = pieces_of(corners_, count_, std::identity());
      collapse(wanted, false);
      mend_seams(charts);
    }
    if (too_many(enough)) cluster(wanted, most - spent);
    if (area > 0) error_ *= 1 + kErrorPerLostArea * std::clamp(1 - total_area() / area, 0.0, 0.25);
    corners_.insert(corners_.end(), crumbs.begin(), crumbs.end());
    if (too_many(most)) keep_largest(most);
    if (corners_.empty()) corners_ = {0, 0, 0};

    patch_.shares.clear();
    for (const std::uint32_t i : corners_)
      patch_.shares.push_back(std::exchange(shares_[places_[i]], 0));
    return error_ * unit_;
  }

 private:
  [[nodiscard]] float area_of(const std::uint32_t* corners) const {
    const glm::vec3& first = positions_[corners[0]];
    return 0.5F *
           glm::length(glm::cross(positions_[corners[1]] - first, positions_[corners[2]] - first));
  }

  [[nodiscard]] double total_area() const {
    double area = 0;
    for (std::size_t i = 0; i < corners_.size(); i += 3) area += area_of(&corners_[i]);
    return area;
  }

  // The median of `length(a, b)` over some edges where it is above 0, or else 0.
  template <class Length>
  [[nodiscard]] double usual_edge(const Length& length) const {
    std::vector<double> lengths;
    for (std::size_t i = 0; i < corners_.size(); i += 3 * (corners_.size() / 3000 + 1)) {
      const double own = length(corners_[i], corners_[i + 1]);
      if (std::isnormal(own)) lengths.push_back(own);
    }
    return lengths.empty() ? 0 : quantile(lengths, 0.5);
  }

  void own_up_to_edges() {
    const auto length = [&](auto a, auto b) { return glm::distance(positions_[a], positions_[b]); };
    error_ = std::max(error_, usual_edge(length));
  }

  // No collapse gets rid of a heap of copies of one triangle.
  void drop_copies() {
    constexpr std::uint32_t kCrowd = 64;
    Indices uses(count_);
    if (std::ranges::none_of(corners_, [&](std::uint32_t i) { return ++uses[i] > kCrowd; })) return;
    std::set<std::array<std::uint32_t, 3>> seen;
    Indices distinct;
    for (std::size_t i = 0; i < corners_.size(); i += 3) {
      const std::array triangle = {corners_[i], corners_[i + 1], corners_[i + 2]};
      if (seen.insert(triangle).second)
        distinct.insert(distinct.end(), triangle.begin(), triangle.end());
    }
    corners_ = std::move(distinct);
  }

  // Where many triangles lie in small pieces, as leaves do, takes those out of the patch, and
  // returns one piece of each few, enlarged to the area of them all.
  Indices take_crumbs(std::size_t wanted) {
    struct Piece {
      Indices corners;
      std::uint32_t triangles = 0;
      bool locked = false;
      float area = 0;
    };
    const Indices piece_of =
        pieces_of(corners_, shares_.size(), [&](std::uint32_t i) { return places_[i]; });
    std::vector<Piece> pieces(shares_.size());
    const auto piece_at = [&](std::size_t i) -> Piece& {
      return pieces[piece_of[places_[corners_[i]]]];
    };
    for (std::size_t i = 0; i < corners_.size(); ++i) {
      piece_at(i).triangles += i % 3 == 0 ? 1 : 0;
      piece_at(i).locked |= locks_[corners_[i]] != 0;
    }
    const auto is_crumb = [](const Piece& p) { return !p.locked && p.triangles <= kLargestCrumb; };
    std::size_t in_crumbs = 0;
    for (const Piece& piece : pieces) in_crumbs += is_crumb(piece) ? piece.triangles : 0;
    if (2 * in_crumbs < wanted) return {};

    Indices rest;
    for (std::size_t i = 0; i < corners_.size(); i += 3) {
      Piece& piece = piece_at(i);
      Indices& to = is_crumb(piece) ? piece.corners : rest;
      to.insert(to.end(), &corners_[i], &corners_[i] + 3);
      piece.area += area_of(&corners_[i]);
    }
    corners_ = std::move(rest);
    std::erase_if(pieces, [](const Piece& piece) { return piece.corners.empty(); });
    Indices kept;
    for (std::size_t first = 0; first < pieces.size(); first += 4) {
      const auto few =
          std::span(pieces).subspan(first, std::min<std::size_t>(4, pieces.size() - first));
      const Piece& largest = *std::ranges::max_element(few, {}, &Piece::area);
      float area = 0;
      for (const Piece& piece : few) area += piece.area;
      enlarge(largest.corners, largest.area > 0 ? std::sqrt(area / largest.area) : 1);
      kept.insert(kept.end(), largest.corners.begin(), largest.corners.end());
      error_ = std::max(error_, 2.0 * std::sqrt(area));
    }
    return kept;
  }

  void enlarge(Indices vertices, double factor) {
    std::ranges::sort(vertices);
    vertices.erase(std::ranges::unique(vertices).begin(), vertices.end());
    Box box;
    for (const std::uint32_t i : vertices) box.add(layout_.position_of(patch_.vertex(i)));
    for (const std::uint32_t i : vertices) {
      const glm::dvec3 from_centre = layout_.position_of(patch_.vertex(i)) - box.centre();
      layout_.set_position(patch_.vertex(i), glm::clamp(box.centre() + factor * from_centre,
                                                        bounds_.min, bounds_.max));
    }
  }

  // One number of each vertex, which `(value - least) * weight` makes comparable with others.
  struct Attribute {
    const Field* field;
    std::size_t offset;
    double least;
    double weight;
  };

  [[nodiscard]] std::vector<Attribute> attributes(bool with_uv) const {
    std::vector<Attribute> all;
    const auto add = [&](const Field* field, double least, double weight) {
      for (std::size_t i = 0; field != nullptr && i < field->components; ++i) {
        all.push_back({field, i * size_of(field->type), least, weight});
      }
    };
    add(layout_.normal, 0, kNormalWeight / 127);
    add(layout_.color, 0, kColorWeight / 255);
    if (with_uv && layout_.uv != nullptr) {
      // A texture that slides counts about as a surface that moves as far.
      const double edge =
          usual_edge([&](auto a, auto b) { return glm::distance(uv_of(a), uv_of(b)); });
      add(layout_.uv, 0, edge > 0 ? 0.25 / edge : 0);
    }
    for (std::size_t values = 0; const Field& field : patch_.schema.fields) {
      if (!layout_.is_attribute(field) || ++values > kMostValues) continue;
      double least = DBL_MAX;
      double greatest = -DBL_MAX;
      for (std::size_t i = 0; i < count_; ++i) {
        const double value = field.read(patch_.vertex(i));
        if (!std::isfinite(value)) continue;
        least = std::min(least, value);
        greatest = std::max(greatest, value);
      }
      if (least < greatest) add(&field, least, kValueWeight / (greatest - least));
    }
    return all;
  }

  [[nodiscard]] glm::vec2 uv_of(std::size_t i) const {
    return MeshLayout::read<glm::vec2>(patch_.vertex(i) + layout_.uv->offset);
  }

  [[nodiscard]] std::vector<std::uint8_t> with_seams_protected() const {
    std::vector<std::uint8_t> flags = locks_;
    Indices last(shares_.size());
    for (std::uint32_t i = 0; i < count_; ++i) last[places_[i]] = i;
    for (std::size_t i = 0; layout_.uv != nullptr && i < count_; ++i) {
      const std::uint32_t other = last[places_[i]];
      if (uv_of(i) != uv_of(other) ||
          layout_.texture->read(patch_.vertex(i)) != layout_.texture->read(patch_.vertex(other))) {
        flags[i] |= meshopt_SimplifyVertex_Protect;
      }
    }
    return flags;
  }

  // The vertices as meshoptimizer is given them.
  struct Input {
    Indices vertices;
    std::vector<glm::vec3> positions;
    std::vector<std::uint8_t> flags;
  };

  // meshoptimizer's time grows with the square of the triangles at one place. So where very many
  // meet, they are shared out among locked stand-ins that lie a hair apart.
  void part_crowds(Input& input) {
    constexpr std::uint32_t kCrowd = 1024;
    constexpr std::uint32_t kGroup = 128;
    Indices uses(shares_.size());
    for (const std::uint32_t i : corners_) ++uses[places_[i]];
    Indices met(uses.size());
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> made;
    for (std::uint32_t& corner : corners_) {
      if (uses[places_[corner]] <= kCrowd) continue;
      const std::uint32_t group = met[places_[corner]]++ / kGroup;
      const auto [found, is_new] = made.try_emplace({corner, group}, input.vertices.size());
      if (is_new) {
        const glm::vec3 hairs = glm::uvec3(group % 16, group / 16 % 16, group / 256);
        input.vertices.push_back(corner);
        input.positions.push_back(positions_[corner] + FLT_EPSILON * hairs);
        input.flags.push_back(meshopt_SimplifyVertex_Lock);
      }
      corner = found->second;
    }
  }

  void collapse(std::size_t wanted, bool keeping_seams) {
    const std::vector<Attribute> all = attributes(keeping_seams);
    Input input{Indices(count_), positions_, keeping_seams ? with_seams_protected() : locks_};
    std::iota(input.vertices.begin(), input.vertices.end(), 0);
    part_crowds(input);
    std::vector<float> values;
    values.reserve(input.vertices.size() * all.size());
    for (const std::uint32_t i : input.vertices) {
      for (const auto& [field, offset, least, weight] : all) {
        const double value = (field->read(patch_.vertex(i) + offset) - least) * weight;
        values.push_back(std::abs(value) < 1e6 ? static_cast<float>(value) : 0);
      }
    }
    const std::vector<float> weights(all.size(), 1);
    float error = 0;
    corners_.resize(meshopt_simplifyWithAttributes(
        corners_.data(), corners_.data(), corners_.size(), &input.positions[0].x,
        input.vertices.size(), sizeof(glm::vec3), values.data(), all.size() * sizeof(float),
        weights.data(), all.size(), input.flags.data(), 3 * wanted, FLT_MAX,
        meshopt_SimplifyErrorAbsolute | meshopt_SimplifyPermissive, &error));
    for (std::uint32_t& corner : corners_) corner = input.vertices[corner];
    error_ = std::max(error_, kErrorPerDistance * error);
  }

  // A triangle whose corners are in different charts of a texture takes the colour at its first.
  void mend_seams(const Indices& charts) {
    own_up_to_edges();
    for (std::size_t i = 0; layout_.uv != nullptr && i < corners_.size(); i += 3) {
      const std::uint32_t first = corners_[i];
      for (std::uint32_t& other : std::span(corners_).subspan(i + 1, 2)) {
        if (other >= charts.size() || first >= charts.size() || charts[other] == charts[first])
          continue;
        patch_.vertices.resize(patch_.vertices.size() + layout_.vertex_size);
        std::memcpy(patch_.vertex(count_), patch_.vertex(first), layout_.vertex_size);
        std::memcpy(patch_.vertex(count_), patch_.vertex(other), layout_.position_size());
        positions_.push_back(positions_[other]);
        places_.push_back(places_[other]);
        locks_.push_back(locks_[other]);
        other = static_cast<std::uint32_t>(count_++);
      }
    }
  }

  // Merges the vertices in each cell of a grid, whatever they belong to. That is of no use if it
  // must go far below what fits, as when most vertices are locked.
  void cluster(std::size_t wanted, std::size_t most) {
    const Indices charts = pieces_of(corners_, count_, std::identity());
    Indices fewer(corners_.size());
    float error = 0;
    fewer.resize(meshopt_simplifySloppy(fewer.data(), corners_.data(), corners_.size(),
                                        &positions_[0].x, count_, sizeof(glm::vec3), locks_.data(),
                                        3 * wanted, 1, &error));
    if (fewer.size() > 3 * wanted && corners_.size() <= 3 * most) return;
    corners_ = std::move(fewer);
    error_ = std::max(error_, kErrorPerDistance * error);
    mend_seams(charts);
  }

  // This may open cracks, so the result is to be shown only where all of it is a speck.
  void keep_largest(std::size_t most) {
    std::vector<std::pair<float, std::size_t>> by_area;
    for (std::size_t i = 0; i < corners_.size(); i += 3)
      by_area.emplace_back(-area_of(&corners_[i]), i);
    std::ranges::sort(by_area);
    Indices kept;
    for (const auto& [area, i] : std::span(by_area).first(most)) {
      kept.insert(kept.end(), &corners_[i], &corners_[i] + 3);
    }
    corners_ = std::move(kept);
    error_ = std::max(error_, 0.1);
  }

  Patch& patch_;
  const MeshLayout& layout_;
  Indices& corners_;
  Box bounds_;
  std::size_t count_;                  // of vertices
  std::vector<glm::vec3> positions_;   // in `unit_`
  Indices places_;                     // of the vertices
  std::vector<std::uint8_t> locks_;    // of the vertices
  std::vector<std::uint16_t> shares_;  // of the places
  double unit_ = 1;
  double error_ = 0;  // in `unit_`
};

}  // namespace

double simplify(Patch& patch, std::size_t wanted, std::size_t most, const Box& bounds) {
  return Simplifier(patch, bounds).simplify(wanted, most);
}

}  // namespace lodestream::tiler
