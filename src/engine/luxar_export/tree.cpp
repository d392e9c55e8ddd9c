#include "engine/luxar_export/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "formats/text.hpp"

namespace lodestream::engine::luxar_export {
namespace {

// No tile has more.
constexpr std::size_t kMostInAPart = 1 << 21;

// A group of one child would only cost the viewer time.
std::optional<Group> group_of(Group::Kind kind, std::vector<Group> children) {
  if (children.empty()) return std::nullopt;
  if (children.size() == 1) return std::move(children.front());
  Group group{.kind = kind, .children = std::move(children)};
  for (const Group& child : group.children) group.extent.add(child.extent);
  return group;
}

Json group_document(const Json& attributes) {
  return {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}};
}

// A name that serves as a folder and in a URL.
std::string plain_name(std::string name) {
  constexpr std::size_t kLongest = 100;
  name.resize(std::min(name.size(), kLongest));
  std::ranges::replace_if(
      name, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  return name.empty() || name.starts_with('_') ? "layer" + name : name;
}

}  // namespace

void Extent::add(const Extent& other) {
  if (min.empty()) *this = other;
  for (std::size_t i = 0; i < other.min.size(); ++i) {
    min[i] = std::min(min[i], other.min[i]);
    max[i] = std::max(max[i], other.max[i]);
  }
}

std::optional<Group> assemble(const Region& region, std::span<std::vector<Group>> leaves_by_cut) {
  std::vector<Group> levels;
  // A filter can leave a level empty, and then none that is coarser can stand for the region.
  const auto add_level = [&](std::vector<Group> parts) {
    if (auto level = group_of(Group::Kind::partition, std::move(parts))) {
      levels.push_back(std::move(*level));
    } else {
      levels.clear();
    }
  };
  for (const std::size_t cut : region.cuts) add_level(std::move(leaves_by_cut[cut]));
  std::vector<Group> parts;
  for (const Region& part : region.parts) {
    if (auto group = assemble(part, leaves_by_cut)) parts.push_back(std::move(*group));
  }
  if (!region.parts.empty()) add_level(std::move(parts));
  return group_of(Group::Kind::levels, std::move(levels));
}

Hierarchy::Hierarchy(zarr::Destination root)
    : root_(std::move(root)),
      // Luxar keeps these for itself.
      taken_{"overlays", "environment", "chunk_packs", "fitting", "provenance", "pipeline"} {
  root_.create_folder();
}

void Hierarchy::add_layer(const std::string& name, Group group, std::string_view type) {
  std::string path = plain_name(name);
  for (int copy = 2; std::ranges::count(taken_, formats::lower_case(path)) > 0; ++copy)
    path = fmt::format("{}_{}", plain_name(name), copy);
  taken_.push_back(formats::lower_case(path));
  add(path, group, layer_count_++, type, false);
}

void Hierarchy::add(const std::string& path, Group& group, std::size_t index, std::string_view type,
                    bool partitioned) {
  const bool is_levels = group.kind == Group::Kind::levels;
  const zarr::Destination place = root_.child(path);
  Json& attributes = group.attributes;
  attributes.add({{"child_index", index}, {"position_bounds", group.extent.describe()}});
  if (group.kind == Group::Kind::leaf) {
    attributes.add({{"type", type}});
    std::filesystem::rename(group.folder, place.folder);
  } else {
    attributes.add({{"type", "group"}, {"display_type", type}});
    attributes.add(is_levels
                       ? Json{{"kind", "lod"}, {"selector", "screen-area"}, {"default_level", 0}}
                       : Json{{"kind", "partition"}, {"max_elements", kMostInAPart}});
  }
  const Json document = group_document(attributes);
  place.write_metadata(document.text());
  index_.add({{path, document}});
  for (const auto& [name, array] : group.arrays)
    index_.add({{fmt::format("{}/{}", path, name), array}});

  const std::size_t count = group.children.size();
  partitioned = partitioned || group.kind == Group::Kind::partition;
  for (std::size_t i = 0; i < count; ++i) {
    if (is_levels) {
      const double finest =
          finest_threshold(partitioned || group.children.back().kind == Group::Kind::partition);
      const double threshold = i == 0 ? 0 : std::ldexp(finest, -static_cast<int>(count - 1 - i));
      group.children[i].attributes.add({{"coverage_fraction", threshold}});
    }
    add(fmt::format("{}/{}_{}", path, is_levels ? "child" : "part", i), group.children[i], i, type,
        partitioned);
  }
}

void Hierarchy::finish(Json attributes) const {
  // The viewer keeps what it has cached for as long as this stays the same. Each leaf's hash, of
  // its chunks, is in the index.
  const std::hash<std::string> hash;
  attributes.add(
      {{"content_hash", fmt::format("{:016x}", hash(index_.text()) + hash(attributes.text()))}});
  Json document = group_document(attributes);
  document.add({{"consolidated_metadata",
                 {{"kind", "inline"}, {"must_understand", false}, {"metadata", index_}}}});
  root_.write_metadata(document.text());
}

}  // namespace lodestream::engine::luxar_export
