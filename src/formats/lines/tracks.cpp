// Rows are dealt into piles by a hash of their id, so that each pile has whole tracks and fits in
// memory. Piles are ranges of hashes, so the order of the segments does not depend on their number.
#include "formats/lines/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_set>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "formats/field_copier.hpp"
#include "formats/lines/branches.hpp"
#include "formats/lines/lineages.hpp"
#include "formats/lines/piles.hpp"
#include "formats/lines/spool.hpp"
#include "formats/lines/track_ids.hpp"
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

class Joiner {
 public:
  Joiner(const RecordSource& table, const Field& id, const Field* parent, const fs::path& path,
         const OpenOptions& options, Monitor& monitor)
      : table_(table),
        schema_(table.schema()),
        id_(id),
        parent_(parent),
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
    ids_.emplace(table_, id_);
    if (times_.size() <= kMostSteps) spool->steps.assign(times_.begin(), times_.end());
    std::ranges::sort(spool->steps);
    choose_periods(spool->steps);
    find_namespaces();
    if (parent_ != nullptr) find_parents(*parent_);
    for (std::size_t pile = 0; pile < piles_.count(); ++pile) {
      sort_pile(pile);
      without_id_ += rows_.size() / schema_.record_size - keys_.size();
      for (Track rest = keys_; !rest.empty();) add_segments(take_track(rest), *spool);
      monitor_.progress("Joining", pile + 1, piles_.count());
    }
    if (spool->count() == 0) refuse_empty();
    if (repeats_ > 0) {
      monitor_.warn(
          fmt::format("{}: {} rows repeat the {} and {} of another, and follow it in the "
                      "order of the file",
                      path_.string(), repeats_, id_.name, schema_.dimensions[0]));
    }
    if (branched_ > 0) {
      monitor_.warn(fmt::format(
          "{}: {} tracks have several rows at one {}, so they are taken to divide; each row is "
          "joined to the nearest one before",
          path_.string(), branched_, schema_.dimensions[0]));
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

  using Track = std::span<const Key>;

  [[noreturn]] void refuse_empty() const {
    const std::string file = path_.string();
    std::uint64_t bytes = 0;
    for (std::size_t pile = 0; pile < piles_.count(); ++pile) bytes += piles_.size(pile);
    if (bytes == 0)
      fail("{}: every row lacks a coordinate or a time; name others with --columns or --dim", file);
    if (without_id_ * schema_.record_size == bytes)
      fail("{}: column {} is empty; give --tracks the column of ids", file, id_.name);
    for (const std::string& name : schema_.dimensions) {
      if (time_ != nullptr || name == id_.name || !schema_.find(name)->categorical) continue;
      fail(
          "{}: no two rows have the same {} and {}, which is text; write times as numbers, or as "
          "2024-03-01 12:30:05",
          file, id_.name, name);
    }
    fail(
        "{}: no two rows have the same {}; give --tracks the column of the tracks' ids, or two "
        "columns, as in id,parent",
        file, id_.name);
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
          const bool is_sampled = mix(row_count_++) % one_in == 0;
          if (time_ == nullptr) continue;
          const double time = time_of(rows.data());
          if (time != last_time && times_.size() <= kMostSteps) times_.insert(last_time = time);
          if (is_sampled) sampled_times_.push_back(time);
        }
      });
      monitor_.progress("Sorting", part + 1, table_.part_count());
    }
  }

  // Periods have about equally many rows.
  void choose_periods(std::span<const double> steps) {
    if (sampled_times_.empty()) return;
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
      if (!ids_->is_in(row)) continue;
      std::uint64_t space = 0;
      for (const Field* field : namespaces_) space = hash_of(bytes_in(row, *field), space);
      keys_.push_back({hash_of(bytes_in(row, id_)), time_of(row), std::uint32_t(space), i});
    }
    std::sort(keys_.begin(), keys_.end());
  }

  // Takes the first track off `keys`.
  static Track take_track(Track& keys) {
    const auto end = std::ranges::find_if(
        keys, [&](const Key& key) { return key.id != keys[0].id || key.space != keys[0].space; });
    const Track track(keys.begin(), end);
    keys = keys.subspan(track.size());
    return track;
  }

  [[nodiscard]] std::uint32_t tag_of(const Key& key) const {
    return ids_->tag(row_of(key), key.id) + key.space;
  }
  [[nodiscard]] std::string id_of(const Key& key) const {
    return ids_->text(row_of(key), ids_are_numbers_);
  }
  static std::uint64_t name_of(const std::string& id, const Key& key) {
    return hash_of(std::as_bytes(std::span(id)), mix(key.space));
  }

  // Some tables name the parent on every row of a track, and some only on the first.
  [[nodiscard]] Lineages::Track describe(Track track, const IdColumn& parents) const {
    using enum Lineages::Parent;
    const std::string id = id_of(track[0]);
    std::string parent;
    Lineages::Parent claim = none;
    for (std::size_t i = 0; i < track.size(); ++i) {
      const std::byte* row = row_of(track[i]);
      if (i > 0 &&
          std::ranges::equal(bytes_in(row, *parent_), bytes_in(row_of(track[i - 1]), *parent_)))
        continue;
      const std::string text = parents.text(row, ids_are_numbers_);
      const double number = parse_number(text).value_or(1);
      if (is_missing(text) || (text == id && number != 0) || text == parent || number < 0) continue;
      if (claim == named && number == 0) continue;
      if (claim == named) {
        fail("{}: {} {} has two parents, {} and {}; give --tracks the column of the parent's {}",
             path_.string(), id_.name, excerpt(id), excerpt(parent), excerpt(text), id_.name);
      }
      parent = text;
      claim = number == 0 ? zero : named;
    }
    return {name_of(id, track[0]), name_of(parent, track[0]), track[0].time, tag_of(track[0]),
            claim};
  }

  void find_parents(const Field& column) {
    const IdColumn parents(table_, column);
    ids_are_numbers_ = !ids_->is_text() || !parents.is_text();
    lineages_.emplace(path_, schema_.record_size, row_count_, options_.memory);
    for (std::size_t pile = 0; pile < piles_.count(); ++pile) {
      sort_pile(pile);
      for (Track rest = keys_; !rest.empty();) {
        const Track track = take_track(rest);
        lineages_->add(describe(track, parents), row_of(track[0]));
      }
    }
    if (const std::uint64_t orphans = lineages_->connect(time_ != nullptr); orphans > 0) {
      monitor_.warn(fmt::format(
          "{}: {} tracks start on their own, since their {} is not the {} of {}", path_.string(),
          orphans, column.name, id_.name, time_ != nullptr ? "an earlier row" : "any row"));
    }
  }

  [[nodiscard]] std::vector<std::uint32_t> branches_of(Track track) const {
    if (time_ == nullptr || std::ranges::adjacent_find(track, {}, &Key::time) == track.end())
      return {};
    return find_branches(static_cast<std::uint32_t>(track.size()), [&](std::uint32_t i) {
      const glm::dvec3 stored = visit(schema_.position().type, [&](auto zero) {
        const auto xyz = load<std::array<decltype(zero), 3>>(row_of(track[i]));
        return glm::dvec3(xyz[0], xyz[1], xyz[2]);
      });
      return Spot{stored * schema_.scale * schema_.stretch, track[i].time};
    });
  }

  void add_segments(Track track, Spool& spool) {
    const std::vector<std::uint32_t> branches = branches_of(track);
    if (!branches.empty()) ++branched_;
    // Before the first row, this wraps round to `kNobody`.
    const auto source_of = [&](std::uint32_t i) { return branches.empty() ? i - 1 : branches[i]; };
    const Lineages::Track* kin =
        lineages_ ? lineages_->find(name_of(id_of(track[0]), track[0])) : nullptr;
    begun_.assign(track.size(), false);
    begun_[0] = kin != nullptr && kin->parent != kNobody;
    const std::uint32_t tag = kin != nullptr ? kin->tag : tag_of(track[0]);
    const auto add = [&](std::uint32_t from, const std::byte* to) {
      const bool goes_on = source_of(from) != kNobody || begun_[from];
      begun_[from] = true;
      const auto period =
          std::ranges::upper_bound(period_starts_, track[from].time) - period_starts_.begin();
      spool.add(row_of(track[from]), to,
                {goes_on ? 0.0F : 1.0F, tag, static_cast<std::uint16_t>(period)});
    };
    for (std::uint32_t i = 1; i < track.size(); ++i) {
      const std::uint32_t from = source_of(i);
      if (from == kNobody) continue;
      if (time_ != nullptr && track[from].time == track[i].time) ++repeats_;
      add(from, row_of(track[i]));
    }
    for (std::uint32_t i = kin != nullptr ? kin->first_daughter : kNobody; i != kNobody;) {
      const Lineages::Track& daughter = (*lineages_)[i];
      const auto birth = time_ != nullptr
                             ? std::ranges::lower_bound(track, daughter.start, {}, &Key::time)
                             : track.end();
      add(static_cast<std::uint32_t>(birth - track.begin() - 1), lineages_->first_row(daughter));
      i = daughter.next_sister;
    }
  }

  const RecordSource& table_;
  Schema schema_;
  const Field& id_;
  const Field* parent_;
  const fs::path& path_;
  const OpenOptions& options_;
  Monitor& monitor_;
  const Field* time_;
  Piles piles_;

  std::optional<IdColumn> ids_;
  std::optional<Lineages> lineages_;
  bool ids_are_numbers_ = false;
  std::vector<const Field*> namespaces_;
  std::unordered_set<double> times_;  // up to one too many
  std::vector<double> sampled_times_;
  std::vector<double> period_starts_;  // of all but the first
  std::uint64_t row_count_ = 0;
  std::uint64_t without_id_ = 0;
  std::uint64_t repeats_ = 0;
  std::uint64_t branched_ = 0;
  // Of the pile in hand.
  Bytes rows_;
  std::vector<Key> keys_;
  std::vector<bool> begun_;  // whether a line is under way at each row of the track in hand
};

std::unique_ptr<Input> join_rows(const Input& table, const fs::path& path, const FieldFinder& find,
                                 const OpenOptions& options, Monitor& monitor) {
  const std::string& wanted = options.tracks;
  const std::size_t comma =
      table.schema().find(wanted) != nullptr ? std::string::npos : wanted.find(',');
  std::vector<Field> ids = {find(wanted.substr(0, comma))};
  if (comma != std::string::npos)
    ids.push_back(find(std::string(trimmed(wanted.substr(comma + 1)))));
  for (const Field& id : ids) {
    if (id.bits != 0)
      fail("{}: {} is too short to be an id; give --tracks another", path.string(), id.name);
  }
  return Joiner(table, ids[0], ids.size() > 1 ? &ids[1] : nullptr, path, options, monitor).join();
}

}  // namespace

std::unique_ptr<Input> join_tracks(const Input& table, const FieldFinder& find,
                                   const OpenOptions& options, Monitor& monitor) {
  return join_rows(table, table.path(), find, options, monitor);
}

std::unique_ptr<Input> open_tracks(std::span<const fs::path> files, const OpenOptions& options,
                                   Monitor& monitor) {
  const auto table = open_points(files, options, monitor);
  const auto find = [&](const std::string& wanted) {
    return find_id(table->schema(), files, options, wanted);
  };
  return join_rows(*table, files.front(), find, options, monitor);
}

}  // namespace lodestream::formats::lines
