#include "tiler/mesh/patch.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <meshoptimizer.h>

#include <numeric>

namespace lodestream::tiler {
namespace {

// A key is a triangle's texture, above its place on a Z curve, above its index.
constexpr int kTriangleBits = 16;
constexpr int kTextureShift = 48;
static_assert(store::kMaxCapacity <= 1 << kTriangleBits);

std::uint64_t spread_bits(std::uint32_t ten) {
  ten = (ten | ten << 16) & 0x030000FF;
  ten = (ten | ten << 8) & 0x0300F00F;
  ten = (ten | ten << 4) & 0x030C30C3;
  return (ten | ten << 2) & 0x09249249;
}

std::vector<std::uint64_t> sorted_keys(const Patch& patch, Box& bounds) {
  const MeshLayout& layout = patch.layout;
  std::vector<glm::dvec3> positions(patch.vertex_count());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    positions[i] = layout.position_of(patch.vertex(i));
  }
  for (const std::uint32_t vertex : patch.corners) bounds.add(positions[vertex]);
  const double cells = std::isnormal(bounds.longest_side()) ? 1023 / bounds.longest_side() / 3 : 0;
  std::vector<std::uint64_t> keys(patch.corners.size() / 3);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::uint32_t* corners = &patch.corners[3 * i];
    glm::dvec3 sum(0);
    for (int k = 0; k < 3; ++k) sum += positions[corners[k]] - bounds.min;
    const glm::uvec3 cell = std::isnormal(cells) ? glm::min(sum * cells, 1023.0) : glm::dvec3(0);
    const std::uint64_t texture =
        layout.texture == nullptr
            ? 0
            : MeshLayout::read<std::uint16_t>(patch.vertex(corners[0]) + layout.texture->offset);
    const std::uint64_t curve =
        spread_bits(cell.x) | spread_bits(cell.y) << 1 | spread_bits(cell.z) << 2;
    keys[i] = texture << kTextureShift | curve << kTriangleBits | i;
  }
  hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
  return keys;
}

std::size_t first_corner(std::uint64_t key) {
  return 3 * (key & ((1U << kTriangleBits) - 1));
}

}  // namespace

void Patch::read(const OrderedPoints& triangles, bool in_blocks) {
  const std::size_t size = layout.vertex_size;
  corners.resize(3 * triangles.count);
  shares.resize(corners.size());
  vertices.resize(corners.size() * size);
  std::uint32_t count = 0;
  std::uint32_t first_of_block = 0;
  for (std::size_t i = 0; i < triangles.count; ++i) {
    const std::byte* record = triangles.records + i * schema.record_size;
    std::memcpy(&shares[3 * i], record + layout.share->offset, 3 * sizeof(std::uint16_t));
    if (in_blocks && triangles.spacings[i] != 0) first_of_block = count;
    for (std::size_t k = 0; k < 3; ++k) {
      const auto own = std::to_integer<std::uint32_t>(record[layout.vertex->offset + k]);
      corners[3 * i + k] = in_blocks ? first_of_block + own : count;
      if (corners[3 * i + k] == count) std::memcpy(vertex(count++), record + k * size, size);
    }
  }
  std::vector<std::uint32_t> numbers(count);
  // meshoptimizer hashes only whole words, so vertices that differ in their last bytes would
  // collide.
  const std::array<meshopt_Stream, 2> parts{
      {{vertices.data(), size, size}, {vertices.data() + size - 4, 4, size}}};
  const std::size_t distinct = meshopt_generateVertexRemapMulti(numbers.data(), nullptr, count,
                                                                count, parts.data(), parts.size());
  // They are numbered as they are first met.
  for (std::uint32_t i = 0, next = 0; i < count; ++i) {
    if (numbers[i] == next) std::memmove(vertex(next++), vertex(i), size);
  }
  vertices.resize(distinct * size);
  for (std::uint32_t& corner : corners) corner = numbers[corner];
}

store::Node Patch::write(const OrderedPoints& to) const {
  store::Node node{.count = static_cast<std::uint32_t>(corners.size() / 3)};
  const std::vector<std::uint64_t> keys = sorted_keys(*this, node.bounds);
  struct Use {
    std::uint32_t block = 0;  // the last that had the vertex, from 1
    std::uint8_t number = 0;
  };
  std::vector<Use> uses(vertex_count());
  for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
    // A block takes all that fit, and then goes back to where the curve makes its longest jump.
    ++node.blocks;
    std::array<std::uint32_t, kMeshBlockSize> used_by{};
    std::uint32_t used = 0;
    while (end < keys.size() && end - first < kMeshBlockSize && used + 3 <= kMeshBlockSize &&
           (keys[end] ^ keys[first]) >> kTextureShift == 0) {
      for (const std::uint32_t i : std::span(corners).subspan(first_corner(keys[end]), 3)) {
        if (uses[i].block != node.blocks)
          uses[i] = {node.blocks, static_cast<std::uint8_t>(used++)};
      }
      used_by[end++ - first] = used;
    }
    const auto jump = [&](std::size_t at) { return std::bit_width(keys[at] ^ keys[at - 1]); };
    for (std::size_t at = end, least = (first + end + 1) / 2; end < keys.size() && --at > least;) {
      if (jump(at) > jump(end)) end = at;
    }
    node.vertices += used_by[end - first - 1];
    for (std::size_t i = first; i < end; ++i) {
      std::byte* record = to.records + i * schema.record_size;
      const std::size_t corner = first_corner(keys[i]);
      for (std::size_t k = 0; k < 3; ++k) {
        std::memcpy(record + k * layout.vertex_size, vertex(corners[corner + k]),
                    layout.vertex_size);
        record[layout.vertex->offset + k] = std::byte{uses[corners[corner + k]].number};
      }
      std::memcpy(record + layout.share->offset, &shares[corner], 3 * sizeof(std::uint16_t));
      to.spacings[i] = i == first ? 1 : 0;
      to.weights[i] = 1;
    }
  }
  return node;
}

}  // namespace lodestream::tiler
