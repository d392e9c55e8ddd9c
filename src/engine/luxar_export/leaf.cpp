#include "engine/luxar_export/leaf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "luxar/names.hpp"
#include "scene/grade.hpp"

namespace lodestream::engine::luxar_export {
namespace {

constexpr std::size_t kShortestRun = 1024;
constexpr std::size_t kLongestRun = 1 << 17;
constexpr std::size_t kLeastChunkRows = 8192;
constexpr float kEndless = std::numeric_limits<float>::infinity();

// The light of each sRGB byte, in digits enough to give that byte back.
Json light_table() {
  std::vector<double> lights;
  for (int byte = 0; byte < 256; ++byte) {
    const double light = linear_from_srgb(static_cast<float>(byte) / 255);
    lights.push_back(std::round(1e4 * light) / 1e4);
  }
  return Json::list(lights);
}

}  // namespace

Leaf::Leaf(zarr::Destination folder, ElementKind kind, std::size_t columns, const Cut& cut,
           zarr::ChunkCodec& codec)
    : folder_(std::move(folder)),
      kind_(kind),
      columns_(columns),
      run_(cut.slices > 1
               ? std::clamp(std::bit_floor(cut.count / cut.slices / 4), kShortestRun, kLongestRun)
               : kLongestRun),
      codec_(&codec) {}

Array& Leaf::array(const ArraySpec& spec) {
  const auto found = std::ranges::find(arrays_, spec.name, &Array::name);
  if (found != arrays_.end()) return *found;
  return arrays_.emplace_back(folder_, spec, std::max(run_, kLeastChunkRows), *codec_);
}

bool Leaf::has(std::string_view name) const {
  return std::ranges::count(arrays_, name, &Array::name) > 0;
}

// All of `positions` belong to the run of `row`.
void Leaf::widen(Runs& runs, std::size_t row, std::span<const float> positions) const {
  const std::size_t first = row / run_ * columns_;
  runs.resize(first + columns_, {kEndless, -kEndless});
  // Many rows side by side, so that the loop is over whole vectors.
  constexpr std::size_t kRows = 8;
  const std::size_t width = kRows * columns_;
  if (positions.size() > 2 * width) {
    std::vector<float> ends(2 * width);
    std::ranges::copy(positions.first(width), ends.data());
    std::ranges::copy(positions.first(width), &ends[width]);
    for (; positions.size() >= width; positions = positions.subspan(width)) {
      float* __restrict least = ends.data();
      float* __restrict most = ends.data() + width;
      for (std::size_t i = 0; i < width; ++i) {
        least[i] = std::min(least[i], positions[i]);
        most[i] = std::max(most[i], positions[i]);
      }
    }
    widen(runs, row, ends);
  }
  for (std::size_t i = 0; i < positions.size(); ++i) {
    auto& [least, most] = runs[first + i % columns_];
    least = std::min(least, positions[i]);
    most = std::max(most, positions[i]);
  }
}

void Leaf::add_positions(std::span<const float> rows) {
  add({luxar::kPositionNames[static_cast<std::size_t>(kind_)], ScalarType::f32, {columns_}}, rows);
  while (!rows.empty()) {
    const std::size_t count = std::min(rows.size() / columns_, run_ - vertices_ % run_);
    widen(vertex_runs_, vertices_, rows.first(count * columns_));
    rows = rows.subspan(count * columns_);
    vertices_ += count;
  }
}

void Leaf::add_colors(std::span<const std::uint8_t> rows) {
  add({"colors", ScalarType::u8, {3}}, rows);
}

void Leaf::add_sizes(std::span<const float> sizes) {
  add({kind_ == ElementKind::points ? "radii" : "widths"}, sizes);
  // Floats that are not negative are in the order of their bits, and integers vectorise.
  auto most = std::bit_cast<std::int32_t>(max_size_);
  for (const float size : sizes) most = std::max(most, std::bit_cast<std::int32_t>(size));
  max_size_ = std::bit_cast<float>(most);
  reach(max_size_);
}

void Leaf::add_indices(std::vector<std::uint32_t> indices, std::span<const float> positions) {
  const bool lines = kind_ == ElementKind::lines;
  const std::size_t corners = lines ? 2 : 3;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (lines && columns_ > 3)
      widen(segment_runs_, indexed_ + i / 2, positions.subspan(indices[i] * columns_, columns_));
    indices[i] += static_cast<std::uint32_t>(vertices_);
  }
  add({lines ? "segments" : "faces", ScalarType::u32, {corners}}, indices);
  indexed_ += indices.size() / corners;
}

void Leaf::add_uniform(const std::string& name, float value) {
  const Json encoding = {
      {"name", "broadcasted"}, {"n_elements", vertices_}, {"value", Json::list({double{value}})}};
  add({.name = name, .encoding = encoding}, std::array{value});
}

Json Leaf::add_index(const std::string& name, Runs runs, const Extent& extent) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const float margin = i % columns_ < 3 ? reach_ : 0;
    runs[i] = {std::nextafter(runs[i][0] - margin, -kEndless),
               std::nextafter(runs[i][1] + margin, kEndless)};
  }
  add({name, ScalarType::f32, {columns_, 2}}, runs);
  std::vector<std::size_t> hidden(columns_ - 3);
  std::iota(hidden.begin(), hidden.end(), 3);
  return {{"ordering", "morton"},
          {"slice_dims", Json::list(hidden)},
          {"ordering_dims", Json::list({0, 1, 2})},
          {"ordering_min", Json::list(std::span(extent.min).first(3))},
          {"ordering_max", Json::list(std::span(extent.max).first(3))},
          {"ordering_bits_per_dim", 21},
          {"chunk_size", run_}};
}

Json Leaf::describe_kind(const Extent& extent) {
  Json json = {{"ndim", columns_}, {"has_colors", has("colors")}, {"has_scalars", false}};
  if (kind_ == ElementKind::points) {
    json.add({{"n_points", vertices_}, {"max_radius", double{max_size_}}, {"has_radii", true}});
  } else if (kind_ == ElementKind::splats) {
    json.add({{"n_splats", vertices_}, {"center_bounds", extent.describe()}});
  } else if (kind_ == ElementKind::lines) {
    json.add({{"n_vertices", vertices_},
              {"n_segments", indexed_},
              {"max_width", double{max_size_}},
              {"original_line_type", "indexed"}});
  } else {
    json.add({{"n_vertices", vertices_},
              {"n_faces", indexed_},
              {"has_normals", has("normals")},
              {"has_uvs", has("uvs")},
              {"has_texture", has("texture")}});
  }
  if (has("sharpnesses")) json.add({{"has_sharpness", true}});

  if (columns_ == 3 || kind_ == ElementKind::mesh) {
    json.add({{"ordering", "none"}});
  } else if (kind_ == ElementKind::lines) {
    json.add({{"ordering", "morton"},
              {"vertex_ordering", add_index("vertex_chunk_bounds", vertex_runs_, extent)},
              {"segment_ordering", add_index("segment_chunk_bounds", segment_runs_, extent)}});
  } else {
    json.add(add_index("chunk_bounds", vertex_runs_, extent));
  }
  return json;
}

Group Leaf::finish(Json attributes) {
  Group group{.attributes = std::move(attributes), .folder = folder_.folder};
  for (std::size_t first = 0; first < vertex_runs_.size(); first += columns_) {
    Extent run;
    for (const auto& [least, most] : std::span(vertex_runs_).subspan(first, columns_)) {
      run.min.push_back(least);
      run.max.push_back(most);
    }
    group.extent.add(run);
  }
  group.attributes.add(describe_kind(group.extent));

  std::uint64_t digest = 0;
  for (Array& each : arrays_) {
    if (each.name() == "colors") {
      each.set_encoding({{"name", "lut_uint8"},
                         {"lut", light_table()},
                         {"lut_mode", "scalar"},
                         {"original_shape", Json::list({vertices_, 3})},
                         {"original_dtype", "float32"}});
    }
    group.arrays.emplace_back(each.name(), each.finish());
    digest = 1'000'003 * digest + each.digest();
  }
  group.attributes.add({{"content_hash", fmt::format("{:016x}", digest)}});
  return group;
}

}  // namespace lodestream::engine::luxar_export
