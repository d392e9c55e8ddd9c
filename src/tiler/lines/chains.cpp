#include "tiler/lines/chains.hpp"

#include <glm/geometric.hpp>

#include "scene/line_record.hpp"

namespace lodestream::tiler {
namespace {

constexpr std::uint32_t kNone = KeyTable::kNone;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
// Longer polylines are cut, which bounds the work on each vertex.
constexpr std::size_t kLongestChain = 32;
// Colours are blended between the ends of a segment, and not through their colormap. So even a
// straight line costs this share of its length.
constexpr float kCostOfLength = 1.0F / 256;
// An attribute that is wrong by all its range costs this share of the length that it is wrong on.
constexpr float kCostOfAttribute = 0.25F;

std::uint64_t key_of(const std::byte* vertex, std::size_t size) {
  std::uint64_t key = 1;
  for (std::size_t at = 0; at < size; at += sizeof key) {
    std::uint64_t word = 0;
    std::memcpy(&word, vertex + std::min(at, size - sizeof word), sizeof word);
    key = KeyTable::mix(key, word);
  }
  return key;
}

}  // namespace

Chains::Chains(const Schema& schema)
    : schema_(schema), vertex_size_(vertex_size(schema)), time_(track_time(schema)) {
  for (const Field& field : vertex_fields(schema).subspan(1)) {
    if (&field == time_ || &field == schema.radius() || field.components > 3) continue;
    for (std::uint32_t component = 0; component < field.components; ++component) {
      attributes_.push_back(field);
      attributes_.back().offset += component * size_of(field.type);
    }
  }
}

void Chains::find(const OrderedPoints& segments, const Box& bounds) {
  records_ = segments.records;
  const auto count = static_cast<std::uint32_t>(segments.count);
  connect(count);
  lay_out(count);
  measure(bounds);
  measure_attributes();
  for (std::size_t first = 0, last = 0; last < count; ++last) {
    if (last + 1 < count && links_[last + 1].cost != kInfinity) continue;
    price(first, last, std::numeric_limits<float>::max());
    first = last + 1;
  }
}

// One segment follows another if it starts with the very bytes that the other ends with.
void Chains::connect(std::uint32_t count) {
  starts_.reset(count);
  for (std::uint32_t i = 0; i < count; ++i) starts_[key_of(record(i), vertex_size_)] = i;
  next_.assign(count, kNone);
  has_previous_.assign(count, 0);
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::byte* end = record(i) + vertex_size_;
    const std::uint32_t next = starts_[key_of(end, vertex_size_)];
    if (next == kNone || has_previous_[next] != 0) continue;
    if (std::memcmp(record(next), end, vertex_size_) != 0) continue;
    next_[i] = next;
    has_previous_[next] = 1;
  }
}

void Chains::lay_out(std::uint32_t count) {
  constexpr std::uint8_t kDone = 2;
  links_.clear();
  for (const int state : {0, 1}) {  // what is left for the second round are loops
    for (std::uint32_t head = 0; head < count; ++head) {
      if (has_previous_[head] != state) continue;
      std::size_t length = 0;
      for (std::uint32_t i = head; i != kNone && has_previous_[i] != kDone; i = next_[i]) {
        has_previous_[i] = kDone;
        links_.push_back({{}, {}, i, length++ % kLongestChain == 0 ? kInfinity : 0});
      }
    }
  }
}

void Chains::measure(const Box& bounds) {
  const glm::dvec3 stretched = schema_.scale * schema_.stretch;
  const double longest = bounds.mapped(stretched).longest_side();
  unit_ = std::isnormal(longest) ? longest : 1;
  const glm::dvec3 scale = glm::abs(stretched) / unit_;
  const Field* radius = schema_.radius();
  const double first_time = time_ != nullptr ? time_->read(records_) : 0;
  visit(schema_.position().type, [&]<class T>(T) {
    const auto vertex_at = [&](const std::byte* bytes) {
      std::array<T, 3> at;
      std::memcpy(at.data(), bytes, sizeof at);
      const double own = radius != nullptr ? radius->read(bytes) * radius->scale / unit_ : 0;
      return Vertex{(glm::dvec3(at[0], at[1], at[2]) - bounds.min) * scale,
                    time_ != nullptr ? static_cast<float>(time_->read(bytes) - first_time) : 0,
                    own > 0 && own < 1e9 ? static_cast<float>(own) : 0};
    };
    for (Link& link : links_) {
      link.start = vertex_at(record(link.record));
      link.end = vertex_at(record(link.record) + vertex_size_);
    }
  });
}

void Chains::measure_attributes() {
  shares_.clear();
  for (const Field& field : attributes_) {
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    bool changes = false;
    for (std::uint32_t i = 0; i < links_.size(); ++i) {
      const double start = field.read(record(i));
      const double end = field.read(record(i) + vertex_size_);
      if (!std::isfinite(start + end)) continue;
      changes = changes || start != end;
      low = std::min({low, start, end});
      high = std::max({high, start, end});
    }
    for (std::size_t i = 0; changes && i < links_.size(); ++i) {
      const auto share = [&](std::size_t offset) {
        const double own = (field.read(record(links_[i].record) + offset) - low) / (high - low);
        return own >= 0 && own <= 1 ? static_cast<float>(own) : 0;
      };
      shares_.push_back({share(0), share(vertex_size_)});
    }
  }
}

// How far the start of link `at` is from one segment in place of the links from `first` to `last`.
// A track is compared with where it would be at the same time.
float Chains::deviation(std::size_t first, std::size_t at, std::size_t last) const {
  const Vertex& a = links_[first].start;
  const Vertex& b = links_[last].end;
  const Vertex& own = links_[at].start;
  const glm::vec3 along = b.place - a.place;
  const float square = glm::dot(along, along);
  float share = square > 0 ? glm::dot(own.place - a.place, along) / square : 0;
  if (b.time > a.time) share = (own.time - a.time) / (b.time - a.time);
  share = share > 0 ? std::min(share, 1.0F) : 0;
  const float distance = glm::length(a.place + share * along - own.place) +
                         std::abs(a.radius + share * (b.radius - a.radius) - own.radius);
  float wrong = kCostOfLength / kCostOfAttribute;
  for (std::size_t row = 0; row < shares_.size(); row += links_.size()) {
    const float from = shares_[row + first][0];
    const float blended = from + share * (shares_[row + last][1] - from);
    wrong = std::max(wrong, std::abs(blended - shares_[row + at][0]));
  }
  return std::max(distance, kCostOfAttribute * wrong * std::sqrt(square));
}

// The method of Douglas and Peucker, for all tolerances at once.
void Chains::price(std::size_t first, std::size_t last, float most) {
  if (first == last) return;
  std::size_t worst = first + 1;
  float cost = 0;
  float best_score = -1;
  for (std::size_t at = first + 1; at <= last; ++at) {
    const float own = deviation(first, at, last);
    cost = std::max(cost, own);
    // Among equals, as on a straight line, the middle one.
    const float score = own * (1 + 1e-3F * float(std::min(at - first, last + 1 - at)));
    if (score > best_score) worst = at;
    best_score = std::max(best_score, score);
  }
  links_[worst].cost = std::min(cost, most);
  price(first, worst - 1, links_[worst].cost);
  price(worst, last, links_[worst].cost);
}

}  // namespace lodestream::tiler
