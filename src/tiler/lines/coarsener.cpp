// Polylines are simplified, and of the segments that then nearly coincide one stands for all. It is
// drawn by weight, and takes the length of them all as its weight, so light is kept under any
// colormap. Both steps share one tolerance: nearly the least that leaves few enough segments.
#include "tiler/coarsener.hpp"

#include <glm/geometric.hpp>
#include <utility>

#include "scene/line_record.hpp"
#include "tiler/lines/chains.hpp"

namespace lodestream::tiler {
namespace {

constexpr double kParentShare = 0.29;
// Segments are merged if their middles lie in one cube of this many tolerances.
constexpr float kSidePerTolerance = 1.25F;
// The other lines of a bundle hide much of what merging does, so it counts for this share.
constexpr float kErrorOfMerging = 0.5F;
// Against the background, a line that moves by a small part of a pixel is seen to move. So errors
// count up to this many times over, until pixels are so large that the lines fill the node.
constexpr double kErrorOfLoneLines = 20;
// Tolerances are shares of the node's size. At the greatest, all lies in one cube.
constexpr float kLeastTolerance = 1e-7F;
constexpr float kMostTolerance = 16;

class LineCoarsener final : public Coarsener {
 public:
  explicit LineCoarsener(const Schema& schema)
      : schema_(schema),
        vertex_size_(vertex_size(schema)),
        starts_offset_(schema.find(field_names::kStarts)->offset),
        chains_(schema) {}

  [[nodiscard]] store::Node measure_leaf(const OrderedPoints& leaf) override {
    std::fill_n(leaf.spacings, leaf.count, 0);
    std::fill_n(leaf.weights, leaf.count, 1.0F);
    store::Node node;
    const Field* radius = schema_.radius();
    visit(schema_.position().type, [&]<class T>(T) {
      for (std::size_t i = 0; i < 2 * leaf.count; ++i) {
        const std::byte* vertex = leaf.records + i / 2 * schema_.record_size + i % 2 * vertex_size_;
        std::array<T, 3> at;
        std::memcpy(at.data(), vertex, sizeof at);
        node.bounds.add(glm::dvec3(at[0], at[1], at[2]));
        const double own = radius != nullptr ? radius->read(vertex) * radius->scale : 0;
        if (own > node.reach && std::isfinite(own)) node.reach = own;
      }
    });
    return node;
  }

  // The lattice plays no part. A level counts steps of thinning, a segment's spacing byte those
  // that it has been through, and `coarsen` finds the tolerance that gives this count.
  [[nodiscard]] std::size_t count_at(const OrderedPoints& points, Level level) const override {
    constexpr std::size_t kRun = 256;  // the bytes change only from node to node
    double count = 0;
    for (std::size_t i = 0; i < points.count; i += kRun) {
      count += static_cast<double>(std::min(kRun, points.count - i)) *
               std::pow(kParentShare, std::max(1, level - points.spacings[i]));
    }
    return std::max<std::size_t>(1, static_cast<std::size_t>(count));
  }

  [[nodiscard]] store::Node coarsen(const OrderedPoints& points, const Forest& below,
                                    Level level) override {
    chains_.find(points, below.bounds);
    measure_speed();
    const float tolerance = find_tolerance(count_at(points, level));
    const double error = std::max(merge(points, tolerance), kLeastTolerance) * chains_.unit();
    write(points);
    std::fill_n(points.spacings, groups_.size(), level);
    return {.error = below.error +
                     std::clamp(filling_width() - below.error, error, kErrorOfLoneLines * error),
            .count = static_cast<std::uint32_t>(groups_.size())};
  }

 private:
  using Link = Chains::Link;

  // Segments that become one, which runs from the start of link `first` to the end of `last`.
  struct Group {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    float length = 0;
    float starts = 0;
  };

  // In merging, a difference in time counts as the way that a track goes meanwhile.
  void measure_speed() {
    double length = 0;
    double time = 0;
    for (const Link& link : chains_.links()) {
      length += glm::distance(link.start.place, link.end.place);
      time += std::abs(link.end.time - link.start.time);
    }
    speed_ = time > 0 ? static_cast<float>(length / time) : 0;
  }

  // Calls `use(first, last, key)` for each run of links that becomes a segment, until it says no.
  template <class Use>
  void simplify(float tolerance, const Use& use) const {
    const std::span<const Link> links = chains_.links();
    const float per_side = 1 / (kSidePerTolerance * tolerance);
    const float per_time = tolerance < kMostTolerance ? 0.5F * speed_ * per_side : 0;
    for (std::uint32_t first = 0, last = 0; last < links.size(); ++last) {
      if (last + 1 < links.size() && links[last + 1].cost <= tolerance) continue;
      const Chains::Vertex& a = links[first].start;
      const Chains::Vertex& b = links[last].end;
      const glm::ivec3 middle = (a.place + b.place) * (0.5F * per_side);
      const glm::vec3 along = (b.place - a.place) * (0.5F * per_side);
      glm::ivec3 half =
          along + glm::vec3(std::copysign(0.5F, along.x), std::copysign(0.5F, along.y),
                            std::copysign(0.5F, along.z));
      if (speed_ == 0 && std::tuple(half.x, half.y, half.z) < std::tuple(0, 0, 0)) half = -half;
      std::uint64_t key = KeyTable::mix(
          1, std::bit_cast<std::uint32_t>(std::floor((a.time + b.time) * 0.5F * per_time) + 0.0F));
      for (int axis = 0; axis < 3; ++axis) {
        key = KeyTable::mix(key, std::uint64_t(middle[axis]) << 32 | std::uint32_t(half[axis]));
      }
      if (!use(first, last, key)) return;
      first = last + 1;
    }
  }

  [[nodiscard]] bool leaves_at_most(float tolerance, std::size_t most) {
    table_.reset(most + 1);
    std::size_t count = 0;
    simplify(tolerance, [&](std::uint32_t, std::uint32_t, std::uint64_t key) {
      count += std::exchange(table_[key], 0) == KeyTable::kNone ? 1 : 0;
      return count <= most;
    });
    return count <= most;
  }

  [[nodiscard]] float find_tolerance(std::size_t most) {
    // Simplifying alone may be enough, and merging then seldom allows much less.
    costs_.clear();
    for (const Link& link : chains_.links()) costs_.push_back(link.cost);
    float enough = kMostTolerance;
    if (most < costs_.size()) {
      std::ranges::nth_element(costs_, costs_.begin() + std::ptrdiff_t(most), std::greater());
      enough = std::clamp(costs_[most], kLeastTolerance, kMostTolerance);
    }
    constexpr float kCloseEnough = 1.2F;
    float too_little = kLeastTolerance;
    float next = enough / kCloseEnough;
    while (enough > 1.01F * kCloseEnough * too_little) {
      (leaves_at_most(next, most) ? enough : too_little) = next;
      next = std::sqrt(enough * too_little);
    }
    return enough;
  }

  // Fills `groups_`, and returns the error.
  [[nodiscard]] float merge(const OrderedPoints& points, float tolerance) {
    const std::span<const Link> links = chains_.links();
    table_.reset(links.size());
    groups_.clear();
    members_.clear();
    simplify(tolerance, [&](std::uint32_t first, std::uint32_t last, std::uint64_t key) {
      std::uint32_t& number = table_[key];
      if (number == KeyTable::kNone) {
        number = static_cast<std::uint32_t>(groups_.size());
        groups_.push_back({first, last});
      }
      Group& group = groups_[number];
      float length = 0;
      for (const Link& link : links.subspan(first, last + 1 - first)) {
        length += points.weights[link.record] * length_of(link, link);
        float starts = 0;
        std::memcpy(&starts, record(points, link) + starts_offset_, sizeof starts);
        group.starts += starts;
      }
      group.length += length;
      if (chance_of(first) * group.length < length)
        group = {first, last, group.length, group.starts};
      members_.push_back({first, last, number});
      return true;
    });
    float error = 0;
    for (const auto& [first, last, number] : members_) {
      float simplified = 0;
      for (std::uint32_t i = first + 1; i <= last; ++i)
        simplified = std::max(simplified, links[i].cost);
      const auto apart = [&](const glm::vec3& start, const glm::vec3& end) {
        return std::max(glm::distance(start, links[groups_[number].first].start.place),
                        glm::distance(end, links[groups_[number].last].end.place));
      };
      const glm::vec3& a = links[first].start.place;
      const glm::vec3& b = links[last].end.place;
      error = std::max(error, simplified + kErrorOfMerging * std::min(apart(a, b), apart(b, a)));
    }
    return error;
  }

  // The width at which the lines of `groups_` would cover a side of their node twice over.
  [[nodiscard]] double filling_width() const {
    double length = 0;
    double starts = 0;
    for (const Group& group : groups_) {
      length += group.length;
      starts += group.starts;
    }
    return chains_.unit() / std::max(length / 2, std::sqrt(starts / 2));
  }

  // Never 0, so that it can be divided by.
  [[nodiscard]] static float length_of(const Link& first, const Link& last) {
    return glm::distance(first.start.place, last.end.place) + 1e-12F;
  }
  [[nodiscard]] const std::byte* record(const OrderedPoints& points, const Link& link) const {
    return points.records + link.record * schema_.record_size;
  }

  // Segments stay in the order of their starts.
  void write(const OrderedPoints& points) {
    const std::span<const Link> links = chains_.links();
    const std::size_t size = schema_.record_size;
    order_.assign(points.count, KeyTable::kNone);
    for (std::uint32_t i = 0; i < groups_.size(); ++i) order_[links[groups_[i].first].record] = i;
    std::erase(order_, KeyTable::kNone);
    records_.resize(groups_.size() * size);
    for (std::size_t i = 0; i < order_.size(); ++i) {
      Group group = groups_[order_[i]];
      // A loop would close to nothing, and give no light. It becomes a line across itself.
      for (std::uint32_t last = group.last; last-- > group.first;) {
        const Link& first = links[group.first];
        if (length_of(first, links[last]) > 2 * length_of(first, links[group.last]))
          group.last = last;
      }
      std::byte* to = &records_[i * size];
      std::memcpy(to, record(points, links[group.first]), size);
      std::memcpy(to + vertex_size_, record(points, links[group.last]) + vertex_size_,
                  vertex_size_);
      std::memcpy(to + starts_offset_, &group.starts, sizeof group.starts);
      points.weights[i] = shorten(group.length / length_of(links[group.first], links[group.last]));
    }
    std::ranges::copy(records_, points.records);
  }

  const Schema& schema_;
  std::size_t vertex_size_;
  std::size_t starts_offset_;
  Chains chains_;
  float speed_ = 0;
  KeyTable table_;
  std::vector<float> costs_;
  std::vector<Group> groups_;
  std::vector<std::array<std::uint32_t, 3>> members_;  // first link, last link and group
  std::vector<std::uint32_t> order_;
  std::vector<std::byte> records_;
};

}  // namespace

std::unique_ptr<Coarsener> make_line_coarsener(const LayerBuild& layer) {
  return std::make_unique<LineCoarsener>(layer.schema());
}

}  // namespace lodestream::tiler
