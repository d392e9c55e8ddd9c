#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "formats/lines/lines.hpp"
#include "formats/ply/comments.hpp"
#include "formats/ply/indexed_writer.hpp"
#include "formats/ply/rows.hpp"
#include "scene/line_record.hpp"

namespace lodestream::formats::lines {
namespace {

// Numbers vertices, alike if all their bytes are. To bound its memory it forgets now and then.
class Welder {
 public:
  Welder(std::size_t size, std::uint64_t most_vertices)
      : size_(size),
        slots_(2 * std::min(std::bit_floor(std::max<std::size_t>(kRoom / (size + 8), 1)),
                            std::bit_ceil(most_vertices))) {
    known_.reserve(slots_.size() / 2 * size);
  }

  /// The hash of a vertex that `number` will soon be asked about.
  [[nodiscard]] std::uint64_t announce(const std::byte* vertex) const {
    const std::uint64_t hash = ply::hash_of(vertex, size_);
    __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
    return hash;
  }

  /// The number of `vertex`, and whether it is new.
  std::pair<std::uint64_t, bool> number(const std::byte* vertex, std::uint64_t hash) {
    if (2 * (count_ - forgotten_) == slots_.size()) {
      std::ranges::fill(slots_, 0);
      known_.clear();
      forgotten_ = count_;
    }
    const auto mark = static_cast<std::uint32_t>(hash >> 32) & ~kPlaceMask;
    for (std::size_t at = hash;; ++at) {
      std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0) {
        append(known_, {vertex, size_});
        slot = mark | static_cast<std::uint32_t>(count_ - forgotten_ + 1);
        return {count_++, true};
      }
      const std::size_t place = (slot & kPlaceMask) - 1;
      if ((slot & ~kPlaceMask) == mark && std::memcmp(&known_[place * size_], vertex, size_) == 0)
        return {forgotten_ + place, false};
    }
  }
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  static constexpr std::size_t kRoom = 24 << 20;
  static constexpr std::uint32_t kPlaceMask = (1 << 22) - 1;

  std::size_t size_;
  // A place in `known_`, from 1, below some bits of its hash; or 0.
  std::vector<std::uint32_t> slots_;
  Bytes known_;
  std::uint64_t forgotten_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Schema& schema = source.schema();
  const std::size_t size = vertex_size(schema);
  if (!is_line_schema(schema) || size < sizeof(glm::vec3) ||
      source.count() > std::numeric_limits<std::int32_t>::max() / 2) {
    fail("{}: the lines are damaged, or more than the 2^30 that PLY holds", output.path().string());
  }
  Schema of_vertex = schema;
  of_vertex.fields.resize(vertex_fields(schema).size());
  // Like the coordinates, the radii of a skeleton come back without `--scale`.
  for (Field& field : of_vertex.fields) {
    if (field.name == field_names::kRadius && schema.find(field_names::kTrack) == nullptr)
      field.scale = 1;
  }
  const ply::VertexRows rows(std::move(of_vertex), source, output, monitor);
  std::string comments = ply::up_comment(schema.up);
  for (const ply::VertexRows::Property& property : rows.properties()) {
    if (std::ranges::count(schema.dimensions, property.source.field.name) > 0) {
      comments += fmt::format("comment {}{}\n", ply::kDimensionComment, property.name);
    }
  }
  const auto header = [&](const std::string& vertices) {
    return fmt::format(
        "{}element vertex {}\n{}element edge {}\nproperty int vertex1\nproperty int vertex2\n"
        "end_header\n",
        comments, vertices, rows.declarations(), source.count());
  };

  Welder welder(size, 2 * source.count());
  std::vector<std::uint64_t> hashes;
  Bytes fresh;
  const auto add = [&](std::span<const std::byte> records, std::string& vertices,
                       std::string& edges) {
    const auto vertex = [&](std::size_t end) {
      return &records[(end / 2 * schema.record_size) + (end % 2 * size)];
    };
    hashes.resize(records.size() / schema.record_size * 2);
    for (std::size_t end = 0; end < hashes.size(); ++end)
      hashes[end] = welder.announce(vertex(end));
    fresh.clear();
    std::byte* to = grow(edges, hashes.size() * sizeof(std::int32_t));
    for (std::size_t end = 0; end < hashes.size(); ++end) {
      const auto [number, is_new] = welder.number(vertex(end), hashes[end]);
      store(to + (end * sizeof(std::int32_t)), static_cast<std::int32_t>(number));
      if (is_new) append(fresh, {vertex(end), size});
    }
    rows.add(fresh, size, vertices);
    return welder.count();
  };
  ply::write_indexed({header, add}, source, output, workers, monitor);
}

}  // namespace lodestream::formats::lines
