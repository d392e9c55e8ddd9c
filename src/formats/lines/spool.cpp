#include "formats/lines/spool.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/sampling.hpp"

namespace lodestream::formats::lines {
namespace {

constexpr std::uint64_t kPartRecords = 32768;
constexpr std::size_t kWaitingRecords = 2048;
constexpr Range kNoRange = {std::numeric_limits<double>::infinity(),
                            -std::numeric_limits<double>::infinity()};

Schema segment_schema(const std::filesystem::path& path, const Schema& vertices,
                      Spool::Content content) {
  Schema schema = vertices;
  schema.kind = ElementKind::lines;
  for (Field field : vertices.fields) {
    if (field.name.starts_with(field_names::kOfLine)) {
      fail("{}: names that start with \"{}\" are taken; rename the column {}", path.string(),
           field_names::kOfLine, field.name);
    }
    field.name = field_names::at_end(field.name);
    field.offset += vertices.record_size;
    schema.fields.push_back(std::move(field));
  }
  schema.record_size *= 2;
  const auto add = [&](std::string_view name, ScalarType type) {
    schema.fields.push_back({std::string(name), type, std::uint32_t(schema.record_size)});
    schema.record_size += size_of(type);
  };
  add(field_names::kStarts, ScalarType::f32);
  if (content != Spool::Content::lines) add(field_names::kTrack, ScalarType::u32);
  if (content == Spool::Content::tracks_in_time) {
    add(field_names::kPeriod, ScalarType::u16);
    schema.dimensions.emplace_back(field_names::kPeriod);
  }
  if (schema.record_size > kMaxRecordSize) {
    fail("{}: a vertex of a line holds {} bytes, and these take {}; leave out some columns",
         path.string(), (kMaxRecordSize - sizeof(Spool::Tail)) / 2, vertices.record_size);
  }
  return schema;
}

void widen(Range& range, const Range& other) {
  range = {std::min(range[0], other[0]), std::max(range[1], other[1])};
}

}  // namespace

Spool::Spool(const std::filesystem::path& path, const Schema& vertices, Content content,
             const OpenOptions& options)
    : Input(path, segment_schema(path, vertices, content), {.text = vertices.crs}),
      file_(File::create_nameless(options.scratch)),
      vertex_size_(vertices.record_size),
      timed_(content == Content::tracks_in_time),
      waiting_(kWaitingRecords * schema().record_size + sizeof(Tail)) {
  for (const std::string& name : vertices.dimensions) dimensions_.push_back(schema().find(name));
  header_.ranges.assign(dimensions_.size(), kNoRange);
}

void Spool::add(const std::byte* start, const std::byte* end, const Tail& tail) {
  if (count_ % kWaitingRecords == 0) finish();
  std::byte* record = &waiting_[waiting_size_];
  std::memcpy(record, start, vertex_size_);
  std::memcpy(record + vertex_size_, end, vertex_size_);
  store(record + 2 * vertex_size_, tail);
  waiting_size_ += schema().record_size;
  ++count_;
  for (std::size_t i = 0; i < dimensions_.size(); ++i) {
    const Field& field = *dimensions_[i];
    const double a = field.read(start) * field.scale + field.shift;
    const double b = field.read(end) * field.scale + field.shift;
    const Range range = {std::min(a, b), std::max(a, b)};
    widen(header_.ranges[i], range);
    if (i > 0 || !timed_) continue;
    if (tail.period >= header_.periods.size()) header_.periods.resize(tail.period + 1, kNoRange);
    widen(header_.periods[tail.period], range);
  }
}

void Spool::finish() {
  file_.write(count_ * schema().record_size - waiting_size_,
              std::span(waiting_).first(waiting_size_));
  waiting_size_ = 0;
}

std::size_t Spool::part_count() const {
  return (count_ + kPartRecords - 1) / kPartRecords;
}

void Spool::read(std::size_t part, std::span<std::byte> scratch, const Consumer& consume) const {
  const std::size_t size = schema().record_size;
  const std::uint64_t end = std::min(count_, (part + 1) * kPartRecords);
  for (std::uint64_t at = part * kPartRecords; at < end; at += scratch.size() / size) {
    const auto piece = scratch.first(std::min(scratch.size() / size, end - at) * size);
    file_.read(at * size, piece);
    consume(piece);
  }
}

Bytes Spool::sample(std::size_t wanted) const {
  constexpr std::uint64_t kMostRuns = 8192;
  const std::size_t size = schema().record_size;
  const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, count_);
  Bytes records(total * size);
  std::span<std::byte> rest = records;
  spread_runs(count_, total, total == count_ ? 1 : std::min(total, kMostRuns),
              [&](std::uint64_t first, std::uint64_t length) {
                file_.read(first * size, rest.first(length * size));
                rest = rest.subspan(length * size);
              });
  return records;
}

std::vector<std::string> Spool::labels(const Field& field) const {
  return field.categorical ? texts.at(field.offset % vertex_size_) : std::vector<std::string>();
}

FormatHeader Spool::header() const {
  LineHeader header = header_;
  header.steps = steps;
  std::ranges::replace(header.periods, kNoRange, Range{});
  if (timed_) header.ranges.push_back({0, static_cast<double>(header.periods.size() - 1)});
  return header.encode();
}

}  // namespace lodestream::formats::lines
