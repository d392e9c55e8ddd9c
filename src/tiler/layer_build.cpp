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

}  // namespace

LayerBuild::LayerBuild(const zarr::Destination& destination, const Plan& plan, std::string name)
    : writer(destination, plan.layer),
      lattice(plan.lattice),
      slicing(writer.manifest().slicing_fields()),
      name_(std::move(name)),
      tracks_have_steps_(plan.tracks_have_steps) {}

void LayerBuild::learn(Findings found) {
  found_ = std::move(found);
  const std::uint64_t count = found_.count;
  const std::uint64_t wanted = std::min(kSampleSize, capacity() / 2);
  sample_stride_ = count <= std::min(kSampleSize, capacity()) ? 1 : (count + wanted - 1) / wanted;
  const auto& depths = found_.color_depths;
  if (std::set(depths.begin(), depths.end()).size() == 1) color_depth = depths.front();

  for (const Field& field : schema().fields) {
    if (!field.categorical) continue;
    std::vector<std::string> met = std::move(found_.labels[field.name]);
    std::vector<std::uint32_t> order(met.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, natural_less,
                      [&](std::uint32_t i) -> const std::string& { return met[i]; });
    auto& numbers = renumberings_.emplace_back(&field, order).numbers;
    std::vector<std::string>& sorted = labels_[field.name];
    for (const std::uint32_t i : order) {
      numbers[i] = static_cast<std::uint32_t>(sorted.size());
      sorted.push_back(std::move(met[i]));
    }
  }
}

void LayerBuild::renumber_labels(std::byte* records, std::size_t count) const {
  const std::size_t size = schema().record_size;
  for (const Renumbering& each : renumberings_) {
    change_labels(*each.field, size, {records, count * size},
                  [&](std::uint32_t number) { return each.numbers.at(number); });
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
  note_first_point(first);
  for (std::size_t i = start % sample_stride_; i < leaf.spacings.size(); i += sample_stride_) {
    sample_.push_back(point(i));
  }
}

void LayerBuild::note_first_point(const std::string& point) {
  if (least_first_point_.empty() || point < least_first_point_) least_first_point_ = point;
}

std::uint32_t LayerBuild::absorb(Piece piece, std::uint32_t first_shard) {
  const std::uint32_t shift = writer.absorb(std::move(piece.nodes), first_shard);
  for (store::SliceRoot& root : piece.roots) {
    roots_.push_back({std::move(root.coordinates), root.node + shift});
  }
  require_room_for(roots_.size());
  std::ranges::move(piece.sample, std::back_inserter(sample_));
  if (!piece.least_first_point.empty()) note_first_point(piece.least_first_point);
  return shift;
}

LayerBuild::Piece LayerBuild::finish_piece() {
  return {writer.finish_piece(), std::move(roots_), std::move(sample_), least_first_point_};
}

store::LayerManifest LayerBuild::finish(const FormatHeader& header) {
  if (sample_.empty()) sample_.push_back(least_first_point_);
  std::ranges::sort(sample_);
  sample_.resize(std::min(sample_.size(), capacity()));
  std::string records;
  std::vector<std::uint8_t> spacings;
  for (const std::string& point : sample_) {
    records.append(point, 0, point.size() - 1);
    spacings.push_back(static_cast<std::uint8_t>(point.back()));
  }
  std::optional<LineHeader> lines = LineHeader::decode(header);
  if (lines && !tracks_have_steps_) lines->steps.clear();
  store::LayerManifest layer = writer.finish(
      std::move(roots_), {reinterpret_cast<const std::byte*>(records.data()), spacings},
      lines ? lines->encode() : header, labels_);
  for (std::size_t i = 0; lines && i < layer.dimensions.size(); ++i) {
    if (layer.dimensions[i].kind != DimensionKind::continuous) continue;
    layer.dimensions[i].min = lines->ranges.at(i)[0];
    layer.dimensions[i].max = lines->ranges.at(i)[1];
  }
  layer.color_depths = found_.color_depths;
  layer.dropped = found_.dropped;
  return layer;
}

}  // namespace lodestream::tiler
