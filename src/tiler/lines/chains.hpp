// The polylines among some segments, and what leaving out each of their vertices would cost.
#pragma once

#include <vector>

#include "tiler/coarsener.hpp"

namespace lodestream::tiler {

/// A set of whole numbers, each with a key, that is emptied and filled again and again.
class KeyTable {
 public:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  void reset(std::size_t most) {
    shift_ = 64 - static_cast<int>(std::bit_width(2 * most));
    slots_.assign(std::size_t{1} << (64 - shift_), {0, kNone});
  }
  /// The number with this key, to be set if it is `kNone`. Keys must be well mixed.
  [[nodiscard]] std::uint32_t& operator[](std::uint64_t key) {
    const auto check = static_cast<std::uint32_t>(key);
    std::size_t at = key >> shift_;
    while (slots_[at].number != kNone && slots_[at].check != check)
      at = (at + 1) & (slots_.size() - 1);
    slots_[at].check = check;
    return slots_[at].number;
  }

  [[nodiscard]] static std::uint64_t mix(std::uint64_t key, std::uint64_t word) {
    const auto product = static_cast<__uint128_t>(key ^ word) * 0x9E3779B97F4A7C15;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }

 private:
  struct Slot {
    std::uint32_t check;
    std::uint32_t number;
  };

  std::vector<Slot> slots_;
  int shift_ = 0;
};

/// Lengths are in units of the longest side of the segments' box, and count from its corner.
class Chains {
 public:
  struct Vertex {
    glm::vec3 place;
    float time;
    float radius;
  };
  /// A segment. Those of a chain are neighbours, in their order along it.
  struct Link {
    Vertex start;
    Vertex end;
    std::uint32_t record;
    /// The least tolerance at which its start is left out; infinite at the start of a chain.
    float cost;
  };

  explicit Chains(const Schema& schema);

  /// `bounds` holds both ends of all `segments`.
  void find(const OrderedPoints& segments, const Box& bounds);

  [[nodiscard]] std::span<const Link> links() const { return links_; }
  /// The stretched length of 1.
  [[nodiscard]] double unit() const { return unit_; }

 private:
  [[nodiscard]] const std::byte* record(std::uint32_t index) const {
    return records_ + std::size_t{index} * schema_.record_size;
  }
  void connect(std::uint32_t count);
  void lay_out(std::uint32_t count);
  void measure(const Box& bounds);
  void measure_attributes();
  [[nodiscard]] float deviation(std::size_t first, std::size_t at, std::size_t last) const;
  void price(std::size_t first, std::size_t last, float most);

  const Schema& schema_;
  std::size_t vertex_size_;
  const Field* time_;
  std::vector<Field> attributes_;  // of one component each

  const std::byte* records_ = nullptr;
  double unit_ = 1;
  KeyTable starts_;
  std::vector<std::uint32_t> next_;
  std::vector<std::uint8_t> has_previous_;
  std::vector<Link> links_;
  // For each attribute that changes along a segment, and each link: its value at both ends, as a
  // share of its range.
  std::vector<std::array<float, 2>> shares_;
};

}  // namespace lodestream::tiler
