#include "store/manifest.hpp"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "base/json_limits.hpp"
#include "scene/mesh_record.hpp"
#include "scene/splat_record.hpp"

namespace lodestream::store {
namespace {

using Json = nlohmann::json;

constexpr const char* kAttribute = "lodestream";
constexpr std::uint32_t kMaxSlotsPerShard = 4096;
constexpr std::uint64_t kMaxBlobSize = 256 << 20;
constexpr std::uint64_t kMaxTexturesSize = std::uint64_t{1} << 40;

// Users' text becomes part of a path only if it is plainly harmless. Other fields go by number.
std::string field_path(const Schema& schema, std::size_t field) {
  const std::string& name = schema.fields[field].name;
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool usable = !name.empty() && name.size() <= 64 && std::ranges::all_of(name, plain) &&
                      std::isalpha(static_cast<unsigned char>(name[0])) != 0;
  return "fields/" + (usable ? name : std::to_string(field));
}

zarr::ArrayLayout slot_layout(const LayerManifest& layer, ScalarType type,
                              std::uint32_t components) {
  zarr::ArrayLayout layout{.type = type,
                           .shape = {layer.slot_count, layer.capacity},
                           .chunk_shape = {1, layer.capacity},
                           .shard_rows = layer.slots_per_shard};
  if (components > 1) {
    layout.shape.insert(layout.shape.begin() + 1, components);
    layout.chunk_shape.insert(layout.chunk_shape.begin(), 1);
  }
  return layout;
}

Json to_json(const glm::dvec3& v) {
  return {v.x, v.y, v.z};
}

Json to_json(const LayerManifest& layer) {
  const Schema& schema = layer.schema;
  Json fields = Json::array();
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    fields.push_back({{"name", field.name},
                      {"path", field_path(schema, i)},
                      {"type", zarr::type_name(field.type)},
                      {"components", field.components},
                      {"offset", field.offset},
                      {"first_bit", field.first_bit},
                      {"bits", field.bits},
                      {"scale", field.scale},
                      {"shift", field.shift},
                      {"unit", field.unit},
                      {"categorical", field.categorical}});
  }
  Json dimensions = Json::array();
  for (const Dimension& dimension : layer.dimensions) {
    dimensions.push_back({{"field", dimension.field},
                          {"kind", kDimensionKindNames[static_cast<std::size_t>(dimension.kind)]},
                          {"range", {dimension.min, dimension.max}}});
  }
  return {{"name", layer.name},
          {"kind", kElementKindNames[static_cast<std::size_t>(schema.kind)]},
          {"count", layer.count},
          {"dropped", layer.dropped},
          {"levels", layer.levels},
          {"axes", schema.axis_names},
          {"dimensions", dimensions},
          {"slices", layer.slice_count},
          {"max_radius", layer.max_radius},
          {"labels_size", layer.labels_size},
          {"bounds", {{"min", to_json(layer.bounds.min)}, {"max", to_json(layer.bounds.max)}}},
          {"scale", to_json(schema.scale)},
          {"origin", to_json(schema.origin)},
          {"stretch", to_json(schema.stretch)},
          {"up", kAxisNames[static_cast<std::size_t>(schema.up)]},
          {"antialiased", schema.antialiased},
          {"crs", schema.crs},
          {"record_size", schema.record_size},
          {"fields", fields},
          {"color_depths", layer.color_depths},
          {"spacing_unit", layer.spacing_unit},
          {"nodes", layer.node_count},
          {"capacity", layer.capacity},
          {"slots", layer.slot_count},
          {"slots_per_shard", layer.slots_per_shard},
          {"sample", {{"slot", layer.sample_slot}, {"count", layer.sample_count}}},
          {"header", {{"format", layer.header_format}, {"size", layer.header_size}}}};
}

void require(bool holds, const char* key) {
  if (!holds) throw std::invalid_argument(fmt::format("\"{}\" is not valid", key));
}

template <class T>
T whole_number(const Json& object, const char* key, std::uint64_t least, std::uint64_t most) {
  const Json& value = object.at(key);
  require(value.is_number_unsigned() && value >= least && value <= most, key);
  return value.get<T>();
}

glm::dvec3 vector_at(const Json& object, const char* key) {
  const auto v = object.at(key).get<Vector>();
  return {v[0], v[1], v[2]};
}

Field field_from(const Json& json, std::size_t record_size) {
  const auto type = zarr::type_named(json.at("type").get<std::string>());
  require(type.has_value(), "type");
  Field field{.name = json.at("name"),
              .type = type.value_or(ScalarType::u8),
              .offset = whole_number<std::uint32_t>(json, "offset", 0, record_size),
              .components = whole_number<std::uint32_t>(json, "components", 1, record_size),
              .first_bit = whole_number<std::uint8_t>(json, "first_bit", 0, 7),
              .bits = whole_number<std::uint8_t>(json, "bits", 0, 8),
              .scale = json.at("scale"),
              .shift = json.at("shift"),
              .unit = json.at("unit"),
              .categorical = json.at("categorical")};
  require(field.offset + field.components * size_of(field.type) <= record_size, "offset");
  require(field.bits == 0 || field.type == ScalarType::u8, "bits");
  return field;
}

Schema schema_from(const Json& json) {
  Schema schema;
  schema.record_size = whole_number<std::size_t>(json, "record_size", 1, kMaxRecordSize);
  require(json.at("fields").size() <= 8 * schema.record_size, "fields");
  for (const Json& field : json.at("fields")) {
    schema.fields.push_back(field_from(field, schema.record_size));
  }
  require(!schema.fields.empty() && schema.position().name == field_names::kPosition &&
              schema.position().components == 3 && schema.position().offset == 0,
          "fields");
  schema.scale = vector_at(json, "scale");
  schema.origin = vector_at(json, "origin");
  schema.stretch = vector_at(json, "stretch");
  require(glm::all(glm::greaterThan(schema.stretch, glm::dvec3(0))), "stretch");
  schema.crs = json.at("crs");
  schema.axis_names = json.at("axes");
  require(schema.axis_names.size() == 2 || schema.axis_names.size() == 3, "axes");
  return schema;
}

template <class Enum, std::size_t kCount>
Enum choice(const Json& object, const char* key, const std::array<const char*, kCount>& names) {
  const auto* found = std::ranges::find(names, object.at(key).get<std::string>());
  require(found != names.end(), key);
  return static_cast<Enum>(found - names.begin());
}

void read_dimensions(const Json& json, LayerManifest& layer) {
  std::vector<Field>& fields = layer.schema.fields;
  require(json.size() < fields.size(), "dimensions");
  for (const Json& entry : json) {
    const auto [min, max] = entry.at("range").get<std::array<double, 2>>();
    const auto field = whole_number<std::uint32_t>(entry, "field", 1, fields.size() - 1);
    require(min <= max && fields[field].components == 1, "dimensions");
    layer.dimensions.push_back(
        {field, choice<DimensionKind>(entry, "kind", kDimensionKindNames), min, max});
    layer.schema.dimensions.push_back(fields[field].name);
  }
}

ArraySpec blob_array(const char* path, std::uint64_t size) {
  constexpr std::uint64_t kChunk = 65536;
  return {path, {.shape = {size}, .chunk_shape = {kChunk}, .shard_rows = 256 * kChunk}};
}

LayerManifest layer_from(const Json& json) {
  constexpr std::uint64_t kAny = ~std::uint32_t{0};
  LayerManifest layer;
  layer.name = json.at("name");
  layer.schema = schema_from(json);
  layer.schema.kind = choice<ElementKind>(json, "kind", kElementKindNames);
  layer.schema.up = choice<Axis>(json, "up", kAxisNames);
  require(layer.schema.kind != ElementKind::splats || splat_degree(layer.schema) >= 0, "fields");
  require(layer.schema.kind != ElementKind::mesh || MeshLayout::of(layer.schema), "fields");
  layer.schema.antialiased = json.value("antialiased", false);
  layer.count = whole_number<std::uint64_t>(json, "count", 1, kAny * kMaxCapacity);
  layer.levels = whole_number<std::uint32_t>(json, "levels", 1, kAny);
  layer.bounds = {vector_at(json.at("bounds"), "min"), vector_at(json.at("bounds"), "max")};
  require(!layer.bounds.empty(), "bounds");
  for (const Json& depth : json.at("color_depths")) {
    require(depth.is_number_unsigned() && depth <= 16, "color_depths");
    layer.color_depths.push_back(depth);
  }
  layer.spacing_unit = json.at("spacing_unit");
  require(layer.spacing_unit > 0, "spacing_unit");
  layer.capacity = whole_number<std::uint32_t>(json, "capacity", 256, kMaxCapacity);
  layer.slot_count = whole_number<std::uint32_t>(json, "slots", 2, kAny);
  layer.node_count = whole_number<std::uint32_t>(json, "nodes", 1, layer.slot_count);
  layer.slots_per_shard =
      whole_number<std::uint32_t>(json, "slots_per_shard", 1, kMaxSlotsPerShard);
  const Json& sample = json.at("sample");
  layer.sample_slot = whole_number<std::uint32_t>(sample, "slot", 0, layer.slot_count - 1);
  layer.sample_count = whole_number<std::uint32_t>(sample, "count", 1, layer.capacity);
  read_dimensions(json.at("dimensions"), layer);
  layer.slice_count =
      whole_number<std::uint32_t>(json, "slices", 1, std::min(kMaxSlices, layer.node_count));
  require(layer.slice_count == 1 || !layer.slicing_fields().empty(), "slices");
  layer.dropped = whole_number<std::uint64_t>(json, "dropped", 0, ~std::uint64_t{0});
  layer.max_radius = json.at("max_radius");
  require(layer.max_radius >= 0, "max_radius");
  layer.labels_size = whole_number<std::uint64_t>(json, "labels_size", 0, kMaxBlobSize);
  layer.header_format = json.at("header").at("format");
  layer.header_size = whole_number<std::uint64_t>(
      json.at("header"), "size", 0,
      layer.schema.kind == ElementKind::mesh ? kMaxTexturesSize : kMaxBlobSize);
  return layer;
}

// Null unless the root is that of a store.
Json own_attribute(const zarr::Storage& storage) {
  const std::string text = storage.read_text(std::string(zarr::kMetadataName));
  Json root = exceeds_json_limits(text) ? Json() : Json::parse(text, nullptr, false);
  const Json::json_pointer place = Json::json_pointer("/attributes") / kAttribute;
  return root.is_object() && root.contains(place) ? std::move(root[place]) : Json();
}

}  // namespace

ArraySpec field_array(const LayerManifest& layer, std::size_t field) {
  const Field& described = layer.schema.fields[field];
  auto layout = slot_layout(layer, described.type, described.components);
  layout.delta =
      field == 0 && (described.type == ScalarType::i32 || described.type == ScalarType::i64);
  return {field_path(layer.schema, field), layout};
}

ArraySpec spacing_array(const LayerManifest& layer) {
  return {"spacing", slot_layout(layer, ScalarType::u8, 1)};
}

ArraySpec weight_array(const LayerManifest& layer) {
  return {"weight", slot_layout(layer, ScalarType::f32, layer.weight_count())};
}

ArraySpec header_array(const LayerManifest& layer) {
  return blob_array("header", layer.header_size);
}

ArraySpec labels_array(const LayerManifest& layer) {
  return blob_array("labels", layer.labels_size);
}

ArraySpec slices_array(const LayerManifest& layer) {
  const std::uint64_t width = 1 + layer.slicing_fields().size();
  const std::uint64_t rows = std::max<std::uint64_t>(1, kNodesPerPage / width);
  return {"slices", {ScalarType::f64, {layer.slice_count, width}, {rows, width}, 256 * rows}};
}

std::vector<const Field*> LayerManifest::slicing_fields() const {
  std::vector<const Field*> fields;
  for (const Dimension& dimension : dimensions) {
    if (dimension.kind != DimensionKind::continuous)
      fields.push_back(&schema.fields[dimension.field]);
  }
  return fields;
}

std::string write_labels(const Labels& labels) {
  return Json(labels).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<Labels> read_labels(std::string_view text) {
  if (exceeds_json_limits(text)) return std::nullopt;
  try {
    return Json::parse(text).get<Labels>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::vector<NodeColumn> node_columns(const LayerManifest& layer) {
  const auto column = [&](const char* name, ScalarType type, std::size_t offset, std::size_t size) {
    zarr::ArrayLayout layout{.type = type,
                             .shape = {layer.node_count},
                             .chunk_shape = {kNodesPerPage},
                             .shard_rows = std::uint64_t{64} * kNodesPerPage};
    if (const std::size_t width = size / size_of(type); width > 1) {
      layout.shape.push_back(width);
      layout.chunk_shape.push_back(width);
    }
    return NodeColumn{{fmt::format("nodes/{}", name), layout}, offset, size};
  };
  std::vector columns = {column("bounds", ScalarType::f64, offsetof(Node, bounds), sizeof(Box)),
                         column("error", ScalarType::f64, offsetof(Node, error), 8),
                         column("count", ScalarType::u32, offsetof(Node, count), 4),
                         column("slot", ScalarType::u32, offsetof(Node, slot), 4),
                         column("first_child", ScalarType::u32, offsetof(Node, first_child), 4),
                         column("child_count", ScalarType::u32, offsetof(Node, child_count), 4),
                         column("slice", ScalarType::u32, offsetof(Node, slice), 4)};
  if (layer.schema.kind != ElementKind::points) {
    columns.push_back(column("reach", ScalarType::f64, offsetof(Node, reach), 8));
  }
  if (layer.schema.kind == ElementKind::mesh) {
    columns.push_back(column("blocks", ScalarType::u32, offsetof(Node, blocks), 4));
    columns.push_back(column("vertices", ScalarType::u32, offsetof(Node, vertices), 4));
  }
  return columns;
}

std::string write_manifest(std::span<const LayerManifest> layers) {
  Json described = Json::array();
  for (const LayerManifest& layer : layers) described.push_back(to_json(layer));
  const Json own = {{"format_version", {kMajorVersion, 1}}, {"layers", described}};
  const Json root = {
      {"zarr_format", 3}, {"node_type", "group"}, {"attributes", {{kAttribute, own}}}};
  return root.dump(1, ' ', false, Json::error_handler_t::replace);
}

std::vector<LayerManifest> read_manifest(const zarr::Storage& storage) {
  const std::string name = storage.name_of(std::string(zarr::kMetadataName));
  const Json own = own_attribute(storage);
  if (own.is_null()) {
    fail("{}: damaged, or not the root of a Lodestream store; make one with `lodestream build`",
         name);
  }
  std::vector<LayerManifest> layers;
  try {
    require(std::ranges::all_of(own.at("format_version"), &Json::is_number_integer),
            "format_version");
    const auto [major, minor] = own.at("format_version").get<std::array<std::int64_t, 2>>();
    if (major > kMajorVersion) {
      fail(
          "{}: store format {}.{} is newer than this program, which reads {}.x; upgrade Lodestream",
          name, major, minor, kMajorVersion);
    }
    require(major == kMajorVersion, "format_version");
    for (const Json& layer : own.at("layers")) layers.push_back(layer_from(layer));
    require(!layers.empty(), "layers");
  } catch (const Json::exception& cause) {
    zarr::fail_damaged(name, cause.what());
  } catch (const std::invalid_argument& cause) {
    zarr::fail_damaged(name, cause.what());
  }
  return layers;
}

bool is_store(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path / zarr::kMetadataName, ignored) &&
         !own_attribute(*zarr::open_folder(path)).is_null();
}

}  // namespace lodestream::store
