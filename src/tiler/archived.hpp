// What the processes of a shared build hand to each other, for base/archive.hpp.
#pragma once

#include "base/archive.hpp"
#include "tiler/coarsener.hpp"
#include "tiler/layer_build.hpp"

namespace lodestream {

inline auto members(Field& v) {
  return std::tie(v.name, v.type, v.offset, v.components, v.first_bit, v.bits, v.scale, v.shift,
                  v.unit, v.categorical);
}
inline auto members(Schema& v) {
  return std::tie(v.kind, v.record_size, v.fields, v.scale, v.origin, v.stretch, v.up,
                  v.antialiased, v.crs, v.axis_names, v.dimensions);
}
inline auto members(FormatHeader& v) {
  return std::tie(v.format, v.bytes);
}

namespace store {
inline auto members(SliceRoot& v) {
  return std::tie(v.coordinates, v.node);
}
inline auto members(LayerWriter::Entry& v) {
  return std::tie(v.node, v.children);
}
inline auto members(LayerWriter::Piece& v) {
  return std::tie(v.entries, v.absorbed, v.shards, v.dimensions, v.max_radius);
}
}  // namespace store

namespace tiler {
inline auto members(Plan& v) {
  return std::tie(v.layer.schema, v.layer.count, v.layer.dimensions, v.layer.slice_count,
                  v.layer.spacing_unit, v.layer.capacity, v.lattice, v.tracks_have_steps, v.sample);
}
inline auto members(Findings& v) {
  return std::tie(v.count, v.dropped, v.color_depths, v.labels);
}
inline auto members(Forest& v) {
  return std::tie(v.roots, v.points, v.level, v.error, v.bounds);
}
inline auto members(LayerBuild::Piece& v) {
  return std::tie(v.nodes, v.roots, v.sample, v.least_first_point);
}
}  // namespace tiler

}  // namespace lodestream
