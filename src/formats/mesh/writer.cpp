// A vertex is written when it is first met, and forgotten once all triangles at its place have
// been. Memory therefore holds only the border between what is written and what is not.
#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/ply/comments.hpp"
#include "formats/ply/indexed_writer.hpp"
#include "formats/text.hpp"
#include "scene/mesh_record.hpp"

namespace lodestream::formats::mesh {
namespace {

// Bytes of a vertex that are written as they are.
struct Stretch {
  std::size_t offset;
  std::size_t size;
};

// The vertices that triangles to come may still use, chained by the hash of their place.
class Border {
 public:
  /// A vertex is a row of the file, and starts with its place.
  Border(std::size_t place_size, std::size_t row_size)
      : place_size_(place_size), row_size_(row_size) {}

  /// The number of the vertex `row`, for a corner with this `share` of its place.
  std::uint32_t number(const std::byte* row, std::uint16_t share) {
    if (free_ == kNone) enlarge();
    std::uint32_t& head = head_of(row);
    std::uint32_t keeper = kNone;
    std::uint32_t found = kNone;
    std::uint32_t compared = 0;
    for (std::uint32_t at = head; at != kNone && found == kNone; at = entries_[at].next) {
      if (!alike(at, row, place_size_)) continue;
      if (keeper == kNone) keeper = at;
      if (++compared > kMostCompared) break;
      if (alike(at, row, row_size_)) found = at;
    }
    if (found == kNone) {
      found = std::exchange(free_, entries_[free_].next);
      std::uint32_t& link = keeper != kNone ? entries_[keeper].next : head;
      entries_[found] = {.next = std::exchange(link, found), .number = count_++};
      std::memcpy(row_at(found), row, row_size_);
      if (keeper == kNone) keeper = found;
    }
    entries_[keeper].share += share;
    if (entries_[keeper].share == 0) forget(head, row);
    return entries_[found].number;
  }

  [[nodiscard]] std::uint32_t count() const { return count_; }

 private:
  static constexpr std::uint32_t kNone = ~0U;
  // Of more unlike vertices in one place, the older may be written again, which keeps time linear.
  static constexpr std::uint32_t kMostCompared = 256;

  struct Entry {
    std::uint32_t next = kNone;
    std::uint32_t number = 0;
    std::uint16_t share = 0;  // of its place so far, if it is the first there in its chain
  };

  std::byte* row_at(std::uint32_t entry) { return &rows_[entry * row_size_]; }
  std::uint32_t& head_of(const std::byte* row) {
    return heads_[ply::hash_of(row, place_size_) & (heads_.size() - 1)];
  }
  bool alike(std::uint32_t entry, const std::byte* row, std::size_t size) {
    return std::memcmp(row_at(entry), row, size) == 0;
  }

  void forget(std::uint32_t& head, const std::byte* place) {
    for (std::uint32_t* link = &head; *link != kNone;) {
      const std::uint32_t at = *link;
      if (alike(at, place, place_size_)) {
        *link = std::exchange(entries_[at].next, std::exchange(free_, at));
      } else {
        link = &entries_[at].next;
      }
    }
  }

  // Each chain parts into two, in which the entries keep their order.
  void enlarge() {
    const std::size_t old_size = entries_.size();
    const std::size_t size = std::max<std::size_t>(2 * old_size, 4096);
    entries_.resize(size);
    rows_.resize(size * row_size_);
    for (std::uint32_t at = size; at-- > old_size;) entries_[at].next = std::exchange(free_, at);
    std::vector<std::uint32_t> chain;
    for (const std::uint32_t head : std::exchange(heads_, std::vector(2 * size, kNone))) {
      for (std::uint32_t at = head; at != kNone; at = entries_[at].next) chain.push_back(at);
      for (; !chain.empty(); chain.pop_back()) {
        entries_[chain.back()].next = std::exchange(head_of(row_at(chain.back())), chain.back());
      }
    }
  }

  std::size_t place_size_;
  std::size_t row_size_;
  std::vector<std::uint32_t> heads_;
  std::vector<Entry> entries_;
  Bytes rows_;
  std::uint32_t free_ = kNone;  // the chain of unused entries
  std::uint32_t count_ = 0;
};

}  // namespace

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Schema& schema = source.schema();
  const MeshLayout layout = MeshLayout::of_mesh(schema);
  UniqueNames names;
  const auto declare = [&](const Field& field, const std::string& name) {
    if (ply::type_name(field.type).empty()) {
      fail("{}: PLY has no type for \"{}\"; build the mesh without it", output.path().string(),
           excerpt(name));
    }
    return fmt::format("property {} {}\n", ply::type_name(field.type),
                       names.claim(ply::as_word(name)));
  };
  std::string of_vertex;
  std::vector<Stretch> stretches{{0, layout.position_size()}};
  for (const char* axis : {"x", "y", "z"}) of_vertex += declare(*layout.position, axis);
  for (const Field& field : schema.fields) {
    if (&field == layout.color) {
      for (const char* name : {"red", "green", "blue"}) of_vertex += declare(field, name);
    } else if (&field == layout.uv) {
      for (const char* name : {"s", "t"}) of_vertex += declare(field, name);
      monitor.warn(
          fmt::format("{}: has texture coordinates, but not the textures", output.path().string()));
    } else if (layout.is_attribute(field)) {
      of_vertex += declare(field, field.name);
    } else {
      continue;
    }
    stretches.push_back({field.offset, field.components * size_of(field.type)});
  }
  std::string of_face = "property list uchar int vertex_indices\n";
  const Field* step = schema.dimensions.empty() ? nullptr : schema.find(schema.dimensions.front());
  if (step != nullptr) of_face += declare(*step, step->name);

  const auto header = [&](const std::string& vertices) {
    return fmt::format("{}element vertex {}\n{}element face {}\n{}end_header\n",
                       ply::up_comment(schema.up), vertices, of_vertex, source.count(), of_face);
  };

  std::size_t row_size = 0;
  for (const Stretch& stretch : stretches) row_size += stretch.size;
  const std::size_t step_size = step != nullptr ? size_of(step->type) : 0;
  const std::size_t face_size = 1 + (3 * sizeof(std::int32_t)) + step_size;
  Border border(layout.position_size(), row_size);
  Bytes rows;
  const auto add = [&](std::span<const std::byte> records, std::string& vertices,
                       std::string& faces) {
    const std::size_t count = records.size() / schema.record_size;
    rows.resize(3 * count * row_size);
    std::byte* row = rows.data();
    for (std::size_t corner = 0; corner < 3 * count; ++corner) {
      const std::byte* vertex =
          &records[(corner / 3 * schema.record_size) + (corner % 3 * layout.vertex_size)];
      for (const auto [offset, size] : stretches) row = std::copy_n(vertex + offset, size, row);
    }
    row = rows.data();
    std::byte* face = grow(faces, count * face_size);
    for (std::size_t at = 0; at < records.size(); at += schema.record_size) {
      *face++ = std::byte{3};
      for (const auto share :
           load<std::array<std::uint16_t, 3>>(&records[at + layout.share->offset])) {
        const std::uint32_t next = border.count();
        const std::uint32_t number = border.number(row, share);
        if (number == next) vertices.append(reinterpret_cast<const char*>(row), row_size);
        store(std::exchange(face, face + sizeof number), number);
        row += row_size;
      }
      if (step != nullptr) face = std::copy_n(&records[at + step->offset], step_size, face);
    }
    return border.count();
  };
  ply::write_indexed({header, add}, source, output, workers, monitor);
}

}  // namespace lodestream::formats::mesh
