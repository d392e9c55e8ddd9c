// A vertex is written when it is first met, and forgotten once all triangles at its place have
// been. Memory therefore holds only the border between what is written and what is not.
#include <unordered_map>

#include "base/fail.hpp"
#include "formats/exporting.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/ply/comments.hpp"
#include "formats/text.hpp"
#include "scene/mesh_record.hpp"

namespace lodestream::formats::mesh {
namespace {

// Bytes of a vertex that are written as they are.
struct Stretch {
  std::size_t offset;
  std::size_t size;
};

// Calls `write(vertices, faces)` with the rows that each piece of `source` adds.
void for_each_piece(
    const RecordSource& source, std::span<const Stretch> stretches, Monitor& monitor,
    const std::function<void(std::string_view, std::span<const std::byte>)>& write) {
  struct Place {
    std::uint16_t share = 0;
    std::vector<std::pair<std::string, std::uint32_t>> vertices;  // the rest of a row, its number
  };
  const Schema& schema = source.schema();
  const MeshLayout layout = MeshLayout::of_mesh(schema);
  const Field* step = schema.dimensions.empty() ? nullptr : schema.find(schema.dimensions.front());
  std::unordered_map<std::string, Place> open;
  std::uint32_t count = 0;
  std::string key;
  std::string rest;
  std::string vertices;
  Bytes faces;
  const auto number_of = [&](const std::byte* record, std::size_t corner) {
    const auto* vertex = reinterpret_cast<const char*>(record + corner * layout.vertex_size);
    key.assign(vertex, layout.position_size());
    rest.clear();
    for (const auto [offset, size] : stretches) rest.append(vertex + offset, size);
    const auto found = open.try_emplace(key).first;
    Place& place = found->second;
    auto known = std::ranges::find_if(place.vertices, [&](auto& v) { return v.first == rest; });
    if (known == place.vertices.end()) {
      known = place.vertices.insert(known, {rest, count++});
      vertices.append(key).append(rest);
    }
    const std::uint32_t number = known->second;
    place.share += load<std::uint16_t>(record + layout.share->offset + 2 * corner);
    if (place.share == 0) open.erase(found);
    return number;
  };
  Bytes scratch(16384 * schema.record_size);
  for (std::size_t part = 0; part < source.part_count(); ++part) {
    source.read(part, scratch, [&](std::span<const std::byte> records) {
      monitor.throw_if_cancelled();
      for (std::size_t at = 0; at < records.size(); at += schema.record_size) {
        faces.push_back(std::byte{3});
        for (std::size_t k = 0; k < 3; ++k) append(faces, bytes_of(number_of(&records[at], k)));
        if (step != nullptr) append(faces, records.subspan(at + step->offset, size_of(step->type)));
      }
      write(vertices, faces);
      vertices.clear();
      faces.clear();
    });
    monitor.progress("Writing", part + 1, source.part_count());
  }
}

}  // namespace

void write_ply(const RecordSource& source, const File& output, Workers& /*workers*/,
               Monitor& monitor) {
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
  std::vector<Stretch> stretches;
  std::size_t row_size = layout.position_size();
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
    row_size += stretches.back().size;
  }
  std::string of_face = "property list uchar int vertex_indices\n";
  if (!schema.dimensions.empty()) {
    of_face += declare(*schema.find(schema.dimensions.front()), schema.dimensions.front());
  }

  std::uint64_t vertex_bytes = 0;
  for_each_piece(source, stretches, monitor,
                 [&](std::string_view vertices, auto) { vertex_bytes += vertices.size(); });
  if (vertex_bytes / row_size > std::numeric_limits<std::int32_t>::max()) {
    fail("{}: PLY cannot number so many vertices; keep the store", output.path().string());
  }
  const std::string header = fmt::format(
      "ply\nformat binary_little_endian 1.0\n{}element vertex {}\n{}element face "
      "{}\n{}end_header\n",
      ply::up_comment(schema.up), vertex_bytes / row_size, of_vertex, source.count(), of_face);
  output.write_text(header);
  std::uint64_t next_vertex = header.size();
  std::uint64_t next_face = next_vertex + vertex_bytes;
  for_each_piece(source, stretches, monitor, [&](std::string_view vertices, auto faces) {
    output.write(next_vertex, std::as_bytes(std::span(vertices)));
    output.write(next_face, faces);
    next_vertex += vertices.size();
    next_face += faces.size();
  });
}

}  // namespace lodestream::formats::mesh
