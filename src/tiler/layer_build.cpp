#include "tiler/layer_build.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/natural_order.hpp"
#include "scene/line_record.hpp"

namespace lodestream::tiler {
namespace {

constexpr std::size_t kSampleSize = 16384;

// A segment lies between two times, so time cannot slice tracks as it does points.
store::LayerManifest with_tracks_unsliced(store::LayerManifest layer) {
  if (track_time(layer.schema) != nullptr) layer.dimensions[0].kind = DimensionKind::continuous;
  return layer;
}

}  // namespace

LayerBuild::LayerBuild(const zarr::Destination& destination, store::LayerManifest layer,
                       const Lattice& layer_lattice, std::string name)
    : tracks_have_steps(track_time(layer.schema) != nullptr &&
                        layer.dimensions[0].kind == DimensionKind::discrete),
      writer(destination, with_tracks_unsliced(std::move(layer))),
      lattice(layer_lattice),
      slicing(writer.manifest().slicing_fields()),
      name_(std::move(name)) {}

void LayerBuild::learn(const RecordSource& source, std::uint64_t count) {
  const std::uint64_t wanted = std::min(kSampleSize, capacity() / 2);
  sample_stride_ = count <= std::min(kSampleSize, capacity()) ? 1 : (count + wanted - 1) / wanted;
  const auto depths = source.color_depths();
  if (std::set(depths.begin(), depths.end()).size() == 1) color_depth = depths.front();

  for (const Field& field : source.schema().fields) {
    if (!field.categorical) continue;
    std::vector<std::string> met = source.labels(field);
    std::vector<std::uint32_t> order(met.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, natural_less,
                      [&](std::uint32_t i) -> const std::string& { return met[i]; });
    auto& numbers = renumberings_.emplace_back(field.offset, order).numbers;
    std::vector<std::string>& sorted = labels_[field.name];
    for (const std::uint32_t i : order) {
      numbers[i] = static_cast<std::uint32_t>(sorted.size());
      sorted.push_back(std::move(met[i]));
    }
  }
}

void LayerBuild::renumber_labels(std::byte* records, std::size_t count) const {
  for (const auto& [offset, numbers] : renumberings_) {
    for (std::size_t i = 0; i < count; ++i) {
      std::byte* place = records + i * schema().record_size + offset;
      std::uint32_t number = 0;
      std::memcpy(&number, place, sizeof number);
      std::memcpy(place, &numbers.at(number), sizeof number);
    }
  }
}

void LayerBuild::require_room_for(std::size_t slices) const {
  if (slices <= store::kMaxSlices) return;
  std::vector<std::string_view> names;
  names.reserve(slicing.size());
  for (const Field* field : slicing) names.push_back(field->name);
  fail(
      "{}: the values of {} make more than {} slices; use fewer dimensions, or --dim "
      "NAME:continuous",
      name_, fmt::join(names, " and "), store::kMaxSlices);
}

void LayerBuild::add_slice(const std::byte* record, std::uint32_t root) {
  std::vector<double> coordinates;
  coordinates.reserve(slicing.size());
  for (const Field* field : slicing) {
    coordinates.push_back(field->read(record) * field->scale + field->shift);
  }
  const std::scoped_lock lock(mutex_);
  roots_.push_back({std::move(coordinates), root});
  require_room_for(roots_.size());
}

// Where a leaf lies decides where its share starts: not the order of work, nor the attributes.
void LayerBuild::add_to_sample(store::PointsView leaf) {
  const std::size_t size = schema().record_size;
  const auto point = [&](std::size_t i) {
    return std::string(reinterpret_cast<const char*>(leaf.records + i * size), size) +
           static_cast<char>(leaf.spacings[i]);
  };
  const std::string first = point(0);
  const glm::vec3 place = positions_of(schema(), {leaf.records, size}).front();
  const std::size_t start =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(&place), sizeof place});
  const std::scoped_lock lock(mutex_);
  if (least_first_point_.empty() || first < least_first_point_) least_first_point_ = first;
  for (std::size_t i = start % sample_stride_; i < leaf.spacings.size(); i += sample_stride_) {
    sample_.push_back(point(i));
  }
}

store::LayerManifest LayerBuild::finish(const RecordSource& source) {
  if (sample_.empty()) sample_.push_back(least_first_point_);
  std::ranges::sort(sample_);
  sample_.resize(std::min(sample_.size(), capacity()));
  std::string records;
  std::vector<std::uint8_t> spacings;
  for (const std::string& point : sample_) {
    records.append(point, 0, point.size() - 1);
    spacings.push_back(static_cast<std::uint8_t>(point.back()));
  }
  std::optional<LineHeader> lines = LineHeader::decode(source.header());
  if (lines && !tracks_have_steps) lines->steps.clear();
  store::LayerManifest layer = writer.finish(
      std::move(roots_), {reinterpret_cast<const std::byte*>(records.data()), spacings},
      lines ? lines->encode() : source.header(), labels_);
  for (std::size_t i = 0; lines && i < layer.dimensions.size(); ++i) {
    if (layer.dimensions[i].kind != DimensionKind::continuous) continue;
    layer.dimensions[i].min = lines->ranges.at(i)[0];
    layer.dimensions[i].max = lines->ranges.at(i)[1];
  }
  layer.color_depths = source.color_depths();
  layer.dropped = source.dropped();
  return layer;
}

}  // namespace lodestream::tiler
