// Rows are dealt into piles by a hash of their id, so that each pile has whole tracks and fits in
// memory. Piles are ranges of hashes, so the order of the segments does not depend on their number.
#include "formats/lines/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_set>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "formats/field_copier.hpp"
#include "formats/lines/spool.hpp"
#include "formats/opening.hpp"
#include "formats/sampling.hpp"
#include "formats/table/numbers.hpp"
#include "formats/table/roles.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::lines {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostSteps = 64'000;
// Playing holds the periods that a trail touches, and showing whole tracks a node of each at least.
constexpr std::uint64_t kRowsInAPeriod = 250'000;
constexpr std::uint64_t kMostPeriods = 256;
// Tracks are simplified within a period only.
constexpr std::ptrdiff_t kLeastStepsInAPeriod = 8;

// One to one.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

std::uint64_t hash_of(std::span<const std::byte> bytes, std::uint64_t hash = 0) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    hash = mix(hash + word + 0x9E3779B97F4A7C15);
  }
  return hash;
}

std::span<const std::byte> bytes_in(const std::byte* row, const Field& field) {
  return {row + field.offset, byte_size(field)};
}

// A column that is given by number has the name that it would have as a dimension.
Field find_id(const Schema& schema, std::span<const fs::path> files, OpenOptions as_points,
              std::string wanted) {
  if (parse_count(wanted)) {
    as_points.dimensions = {wanted};
    Monitor silent;
    try {
      wanted = open_points(files, as_points, silent)->schema().dimensions.back();
    } catch (const Error&) {
      fail("{}: column {} is missing, or is a coordinate; give --tracks the column of ids",
           files.front().string(), wanted);
    }
  }
  std::vector<Column> columns;
  for (const Field& field : std::span(schema.fields).subspan(1)) columns.push_back({field.name});
  if (columns.empty()) fail("{}: has no column of ids for --tracks", files.front().string());
  return schema.fields[1 + require_column(Names(columns), wanted, files.front(), "--tracks")];
}

// Moves the time to the front of the dimensions, and says whether there is one. It is the one that
// is named like a time, or else the first of numbers, or else the sequence.
bool put_time_first(Schema& schema, const Field& id, const std::string& sequence) {
  const auto rank = [&](const std::string& name) {
    if (schema.find(name)->categorical || name == id.name) return 3;
    const std::array column = {Column{name}};
    return name == sequence ? 2 : Names(column).is_time(0) ? 0 : 1;
  };
  const auto best = std::ranges::min_element(schema.dimensions, {}, rank);
  if (best == schema.dimensions.end() || rank(*best) == 3) return false;
  std::rotate(schema.dimensions.begin(), best, best + 1);
  return true;
}

// Rows in piles, which lie in a scratch file as far as they do not fit in memory.
class Piles {
 public:
  Piles(std::uint64_t rows, std::size_t row_size, std::size_t key_size, const OpenOptions& options)
      : file_(File::create_nameless(options.scratch)),
        piles_(1 + rows * (row_size + key_size) / std::min(options.memory / 4, kBestSize)),
        most_waiting_(options.memory / 4 / piles_.size()) {
    for (Pile& pile : piles_) pile.waiting.reserve(std::min(most_waiting_, kBestSize) + row_size);
  }

  [[nodiscard]] std::size_t count() const { return piles_.size(); }
  [[nodiscard]] std::uint64_t size(std::size_t index) const { return piles_[index].size; }

  void add(std::uint64_t hash, std::span<const std::byte> row) {
    Pile& pile = piles_[(static_cast<__uint128_t>(hash) * piles_.size()) >> 64];
    append(pile.waiting, row);
    pile.size += row.size();
    if (pile.waiting.size() < std::min(most_waiting_, kBestSize)) return;
    pile.pieces.emplace_back(written_, pile.waiting.size());
    file_.write(std::exchange(written_, written_ + pile.waiting.size()), pile.waiting);
    pile.waiting.clear();
  }

  /// Its rows in the order in which they came.
  void read(std::size_t index, Bytes& rows) const {
    const Pile& pile = piles_[index];
    rows.resize(pile.size);
    std::span<std::byte> rest = rows;
    for (const auto& [offset, size] : pile.pieces) {
      file_.read(offset, rest.first(size));
      rest = rest.subspan(size);
    }
    std::ranges::copy(pile.waiting, rest.begin());
  }

 private:
  static constexpr std::uint64_t kBestSize = 4 << 20;  // sorted within the cache

  struct Pile {
    Bytes waiting;
    std::vector<std::pair<std::uint64_t, std::size_t>> pieces;
    std::uint64_t size = 0;
  };

  File file_;
  std::vector<Pile> piles_;
  std::uint64_t most_waiting_;
  std::uint64_t written_ = 0;
};

class Joiner {
 public:
  Joiner(const RecordSource& table, const Field& id, const fs::path& path,
         const OpenOptions& options, Monitor& monitor)
      : table_(table),
        schema_(table.schema()),
        id_(id),
        path_(path),
        options_(options),
        monitor_(monitor),
        time_(put_time_first(schema_, id, options.sequence) ? schema_.find(schema_.dimensions[0])
                                                            : nullptr),
        piles_(table.count(), schema_.record_size, sizeof(Key), options) {}

  std::unique_ptr<Input> join() {
    auto spool = std::make_unique<Spool>(
        path_, schema_, time_ != nullptr ? Spool::Content::tracks_in_time : Spool::Content::tracks,
        options_);
    deal_rows();
    for (const Field& field : schema_.fields) {
      if (field.categorical) spool->texts[field.offset] = table_.labels(field);
    }
    if (id_.categorical) id_labels_ = spool->texts[id_.offset];
    sorted_labels_.assign(id_labels_.begin(), id_labels_.end());
    std::ranges::sort(sorted_labels_);
    if (times_.size() <= kMostSteps) spool->steps.assign(times_.begin(), times_.end());
    std::ranges::sort(spool->steps);
    choose_periods(spool->steps);
    find_namespaces();
    for (std::size_t pile = 0; pile < piles_.count(); ++pile) {
      sort_pile(pile);
      add_segments(*spool);
      monitor_.progress("Joining", pile + 1, piles_.count());
    }
    if (spool->count() == 0) refuse_empty();
    if (repeats_ > 0) {
      monitor_.warn(
          fmt::format("{}: {} rows repeat the {} and {} of another, and follow it in the "
                      "order of the file",
                      path_.string(), repeats_, id_.name, schema_.dimensions[0]));
    }
    spool->finish();
    spool->depths = table_.color_depths();
    spool->left_out = table_.dropped() + without_id_;
    return spool;
  }

 private:
  struct Key {
    std::uint64_t id;
    double time;
    std::uint32_t space;  // tells apart tracks of the same id
    std::uint32_t row;

    bool operator<(const Key& other) const {
      if (id != other.id) return id < other.id;
      if (space != other.space) return space < other.space;
      return time != other.time ? time < other.time : row < other.row;
    }
  };

  [[noreturn]] void refuse_empty() const {
    const std::string file = path_.string();
    std::uint64_t bytes = 0;
    for (std::size_t pile = 0; pile < piles_.count(); ++pile) bytes += piles_.size(pile);
    if (bytes == 0)
      fail("{}: every row lacks a coordinate or a time; name others with --columns or --dim", file);
    for (const std::string& name : schema_.dimensions) {
      if (time_ != nullptr || name == id_.name || !schema_.find(name)->categorical) continue;
      fail(
          "{}: no two rows have the same {} and {}, which is text; write times as numbers, or as "
          "2024-03-01 12:30:05",
          file, id_.name, name);
    }
    fail("{}: no two rows have the same {}; give --tracks the column of ids", file, id_.name);
  }

  [[nodiscard]] double time_of(const std::byte* row) const {
    return time_ != nullptr ? time_->read(row) * time_->scale + time_->shift : 0;
  }
  [[nodiscard]] const std::byte* row_of(const Key& key) const {
    return &rows_[key.row * schema_.record_size];
  }

  void deal_rows() {
    constexpr std::uint64_t kSampledTimes = 1 << 16;
    const std::size_t size = schema_.record_size;
    const std::uint64_t one_in = 1 + table_.count() / kSampledTimes;
    Bytes scratch(1024 * size);
    double last_time = std::nan("");
    for (std::size_t part = 0; part < table_.part_count(); ++part) {
      monitor_.throw_if_cancelled();
      table_.read(part, scratch, [&](std::span<const std::byte> rows) {
        for (; !rows.empty(); rows = rows.subspan(size)) {
          piles_.add(hash_of(bytes_in(rows.data(), id_)), rows.first(size));
          if (time_ == nullptr) continue;
          const double time = time_of(rows.data());
          if (time != last_time && times_.size() <= kMostSteps) times_.insert(last_time = time);
          if (mix(row_count_++) % one_in == 0) sampled_times_.push_back(time);
        }
      });
      monitor_.progress("Sorting", part + 1, table_.part_count());
    }
  }

  // Periods have about equally many rows.
  void choose_periods(std::span<const double> steps) {
    std::ranges::sort(sampled_times_);
    const std::uint64_t wanted = std::min(row_count_ / kRowsInAPeriod, kMostPeriods);
    auto last = steps.begin();
    for (std::uint64_t i = 1; i < wanted; ++i) {
      const double start = sampled_times_[share(sampled_times_.size(), i, wanted)];
      const auto step = std::ranges::lower_bound(steps, start);
      if (!steps.empty() && std::min(step - last, steps.end() - step) < kLeastStepsInAPeriod)
        continue;
      period_starts_.push_back(start);
      last = step;
    }
  }

  // If one id is in two files or channels at the same time, each of those numbers its own tracks.
  void find_namespaces() {
    std::vector<const Field*> undecided;
    if (const Field* file = schema_.find(field_names::kSourceFile)) undecided.push_back(file);
    if (time_ == nullptr) namespaces_ = std::exchange(undecided, {});
    for (const std::string& name :
         std::span(schema_.dimensions).subspan(time_ != nullptr ? 1 : 0)) {
      (time_ != nullptr ? undecided : namespaces_).push_back(schema_.find(name));
    }
    std::vector<bool> parts_tracks(undecided.size());
    for (std::size_t pile = 0; pile < piles_.count() && std::ranges::count(parts_tracks, false) > 0;
         ++pile) {
      sort_pile(pile);
      for (std::size_t i = 1; i < keys_.size(); ++i) {
        if (keys_[i].id != keys_[i - 1].id || keys_[i].time != keys_[i - 1].time) continue;
        for (std::size_t f = 0; f < undecided.size(); ++f) {
          const double a = undecided[f]->read(row_of(keys_[i - 1]));
          const double b = undecided[f]->read(row_of(keys_[i]));
          if (a != b && a == std::floor(a) && b == std::floor(b)) parts_tracks[f] = true;
        }
      }
    }
    for (std::size_t f = 0; f < undecided.size(); ++f) {
      if (parts_tracks[f]) namespaces_.push_back(undecided[f]);
    }
  }

  [[nodiscard]] bool has_id(const std::byte* row) const {
    if (id_.categorical) return !id_labels_[load<std::uint32_t>(row + id_.offset)].empty();
    return id_.unit == kTextUnit ? id_.read(row) != 0 : !std::isnan(id_.read(row));
  }

  void sort_pile(std::size_t pile) {
    monitor_.throw_if_cancelled();
    const std::size_t size = schema_.record_size;
    const std::uint64_t count = piles_.size(pile) / size;
    const std::uint64_t needed = count * (size + sizeof(Key)) / 3 * 4;
    if (needed > options_.memory || count > ~std::uint32_t{0}) {
      fail(
          "{}: each track is sorted whole, and the longest takes {}; split it, or build it with "
          "that --memory",
          path_.string(), format_bytes(needed + (1 << 20)));
    }
    piles_.read(pile, rows_);
    keys_.clear();
    keys_.reserve(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::byte* row = &rows_[i * size];
      if (!has_id(row)) continue;
      std::uint64_t space = 0;
      for (const Field* field : namespaces_) space = hash_of(bytes_in(row, *field), space);
      keys_.push_back({hash_of(bytes_in(row, id_)), time_of(row), std::uint32_t(space), i});
    }
    std::sort(keys_.begin(), keys_.end());
  }

  // The lowest byte is a hue. It goes by the golden ratio from one whole number to the next, or one
  // label to the next in the alphabet, so that no few tracks in a row look alike.
  [[nodiscard]] std::uint32_t track_of(const Key& key) const {
    auto track = static_cast<std::uint32_t>(key.id);
    double number = id_.read(row_of(key));
    if (id_.categorical) {
      const std::string& label = id_labels_[static_cast<std::size_t>(number)];
      track = static_cast<std::uint32_t>(hash_of(std::as_bytes(std::span(label))));
      number = static_cast<double>(std::ranges::lower_bound(sorted_labels_, label) -
                                   sorted_labels_.begin());
    }
    if (id_.components == 1 && number == std::floor(number) && std::abs(number) < 0x1p32) {
      track =
          track << 8 | static_cast<std::uint8_t>(std::llround(number * 256 / std::numbers::phi));
    }
    return track + key.space;
  }

  void add_segments(Spool& spool) {
    without_id_ += rows_.size() / schema_.record_size - keys_.size();
    Spool::Tail tail{.starts = 1};
    for (std::size_t i = 1; i < keys_.size(); ++i) {
      const Key& from = keys_[i - 1];
      const Key& to = keys_[i];
      if (from.id != to.id || from.space != to.space) {
        tail.starts = 1;
        continue;
      }
      if (tail.starts != 0) tail.track = track_of(from);
      if (time_ != nullptr && from.time == to.time) ++repeats_;
      tail.period = static_cast<std::uint16_t>(std::ranges::upper_bound(period_starts_, from.time) -
                                               period_starts_.begin());
      spool.add(row_of(from), row_of(to), tail);
      tail.starts = 0;
    }
  }

  const RecordSource& table_;
  Schema schema_;
  const Field& id_;
  const fs::path& path_;
  const OpenOptions& options_;
  Monitor& monitor_;
  const Field* time_;
  Piles piles_;

  std::vector<std::string> id_labels_;
  std::vector<std::string_view> sorted_labels_;
  std::vector<const Field*> namespaces_;
  std::unordered_set<double> times_;  // up to one too many
  std::vector<double> sampled_times_;
  std::vector<double> period_starts_;  // of all but the first
  std::uint64_t row_count_ = 0;
  std::uint64_t without_id_ = 0;
  std::uint64_t repeats_ = 0;
  // Of the pile in hand.
  Bytes rows_;
  std::vector<Key> keys_;
};

}  // namespace

std::unique_ptr<Input> join_tracks(const Input& table, const Field& id, const OpenOptions& options,
                                   Monitor& monitor) {
  return Joiner(table, id, table.path(), options, monitor).join();
}

std::unique_ptr<Input> open_tracks(std::span<const fs::path> files, const OpenOptions& options,
                                   Monitor& monitor) {
  const auto table = open_points(files, options, monitor);
  const Field id = find_id(table->schema(), files, options, options.tracks);
  if (id.bits != 0) {
    fail("{}: {} is too short to be an id; give --tracks another", files.front().string(), id.name);
  }
  return Joiner(*table, id, files.front(), options, monitor).join();
}

}  // namespace lodestream::formats::lines
