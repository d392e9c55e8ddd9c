#include "tiler/scattered.hpp"

#include <numeric>
#include <unordered_map>

#include "tiler/archived.hpp"
#include "tiler/tiling.hpp"

namespace lodestream::tiler {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShareRecords = "records";
constexpr const char* kShareCounts = "counts";
constexpr const char* kShareFindings = "findings";  // with only the labels that the plan lacks

// Numbers texts in the order in which they come.
class Numbering {
 public:
  explicit Numbering(std::span<const std::string> first) {
    for (const std::string& text : first) number_of(text);
  }

  std::uint32_t number_of(const std::string& text) {
    const auto [found, is_new] = numbers_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(text);
    return found->second;
  }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::vector<std::string> texts_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

// A source whose labels keep the numbers that they have in the plan, by which slices are cut.
class PlannedLabels final : public RecordSource {
 public:
  PlannedLabels(const RecordSource& source, const store::Labels& known) : source_(source) {
    for (const Field& field : schema().fields) {
      if (field.categorical) columns_.push_back({&field, Numbering(known.at(field.name)), {}});
    }
  }

  [[nodiscard]] const Schema& schema() const override { return source_.schema(); }
  [[nodiscard]] std::uint64_t count() const override { return source_.count(); }
  [[nodiscard]] std::size_t part_count() const override { return source_.part_count(); }
  [[nodiscard]] std::uint64_t dropped() const override { return source_.dropped(); }
  [[nodiscard]] FormatHeader header() const override { return {}; }
  [[nodiscard]] std::vector<std::byte> sample(std::size_t /*wanted*/) const override { return {}; }
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    return source_.color_depths();
  }

  [[nodiscard]] std::vector<std::string> labels(const Field& field) const override {
    Column& column = *std::ranges::find(columns_, &field, &Column::field);
    catch_up(column);  // a row that was dropped leaves a label, and no record
    return column.numbering.texts();
  }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    if (columns_.empty()) return source_.read(part, scratch, consume);
    source_.read(part, scratch, [&](std::span<const std::byte> records) {
      renumber(scratch.first(records.size()));
      consume(records);
    });
  }

 private:
  struct Column {
    const Field* field;
    Numbering numbering;
    std::vector<std::uint32_t> numbers;  // by the source's own
  };

  void catch_up(Column& column) const {
    const std::vector<std::string> texts = source_.labels(*column.field);
    while (column.numbers.size() < texts.size()) {
      column.numbers.push_back(column.numbering.number_of(texts[column.numbers.size()]));
    }
  }

  void renumber(std::span<std::byte> records) const {
    const std::scoped_lock lock(mutex_);
    for (Column& column : columns_) {
      change_labels(*column.field, schema().record_size, records, [&](std::uint32_t number) {
        if (number >= column.numbers.size()) catch_up(column);
        return column.numbers.at(number);
      });
    }
  }

  const RecordSource& source_;
  mutable std::mutex mutex_;
  mutable std::vector<Column> columns_;
};

// Returns the count of each bucket.
std::vector<std::uint64_t> write_buckets(Buckets& buckets, std::size_t count, std::size_t size,
                                         const fs::path& path, const Monitor& monitor) {
  constexpr std::size_t kWriteSize = 1 << 20;
  std::vector<std::byte> buffer(kWriteSize / size * size);
  std::size_t filled = 0;
  std::uint64_t written = 0;
  File file = File::create(path);
  const auto flush = [&] {
    monitor.throw_if_cancelled();
    file.write(written, std::span(buffer).first(filled));
    written += std::exchange(filled, 0);
  };
  std::vector<std::uint64_t> counts(count);
  for (std::size_t bucket = 0; bucket < count; ++bucket) {
    counts[bucket] = buckets.count(bucket);
    const SortedRecords::Reader read = buckets.reader(bucket);
    for (std::uint64_t done = 0; done < counts[bucket];) {
      const std::size_t number = std::min(counts[bucket] - done, (buffer.size() - filled) / size);
      read(done, std::span(buffer).subspan(filled, number * size));
      done += number;
      filled += number * size;
      if (filled == buffer.size()) flush();
    }
    buckets.release(bucket);
  }
  flush();
  file.close();
  return counts;
}

class Scattered final : public SortedRecords {
 public:
  Scattered(std::span<const fs::path> shares, const Schema& schema, const store::Labels& known,
            const store::Labels& all, const fs::path& index, std::size_t first, std::size_t end)
      : shares_(shares),
        schema_(schema),
        first_(first),
        starts_((end - first + 1) * shares.size()) {
    File::open(index).read(first * shares.size() * sizeof(std::uint64_t),
                           std::as_writable_bytes(std::span(starts_)));
    for (const Field& field : schema.fields) {
      if (!field.categorical || all.at(field.name).size() == known.at(field.name).size()) continue;
      late_labels_.push_back({&field, known.at(field.name).size(), Numbering(all.at(field.name))});
    }
  }

  [[nodiscard]] std::uint64_t count(std::size_t bucket) const override {
    return ends_of(bucket).back();
  }

  [[nodiscard]] Reader reader(std::size_t bucket) const override {
    return [this, bucket, ends = ends_of(bucket)](std::uint64_t first, std::span<std::byte> into) {
      const std::size_t size = schema_.record_size;
      read_stretches(ends, size, first, into,
                     [&](std::size_t share, std::uint64_t skip, std::span<std::byte> bytes) {
                       const auto opened = open(share);
                       opened->file.read((start_of(bucket, share) + skip) * size, bytes);
                       renumber(*opened, bytes);
                     });
    };
  }

 private:
  // A field with labels that the plan did not know. Each share has numbered those for itself.
  struct LateLabels {
    const Field* field;
    std::size_t known;
    Numbering all;
  };
  struct OpenShare {
    File file;
    std::vector<std::vector<std::uint32_t>> late_numbers;  // as `late_labels_`
  };

  [[nodiscard]] std::uint64_t start_of(std::size_t bucket, std::size_t share) const {
    return starts_[(bucket - first_) * shares_.size() + share];
  }

  [[nodiscard]] std::vector<std::uint64_t> ends_of(std::size_t bucket) const {
    std::vector<std::uint64_t> ends(shares_.size());
    for (std::uint64_t share = 0, end = 0; share < ends.size(); ++share) {
      ends[share] = end += start_of(bucket + 1, share) - start_of(bucket, share);
    }
    return ends;
  }

  [[nodiscard]] std::shared_ptr<const OpenShare> open(std::size_t share) const {
    constexpr std::size_t kMostOpen = 16;
    const std::scoped_lock lock(mutex_);
    if (const auto found = open_.find(share); found != open_.end()) return found->second;
    auto opened = std::make_shared<OpenShare>(File::open(shares_[share] / kShareRecords));
    if (!late_labels_.empty()) {
      const auto found = archive::load<Findings>(shares_[share] / kShareFindings);
      for (LateLabels& late : late_labels_) {
        auto& numbers = opened->late_numbers.emplace_back();
        for (const std::string& text : found.labels.at(late.field->name)) {
          numbers.push_back(late.all.number_of(text));
        }
      }
    }
    if (open_.size() == kMostOpen) open_.clear();
    return open_[share] = std::move(opened);
  }

  void renumber(const OpenShare& share, std::span<std::byte> records) const {
    for (std::size_t i = 0; i < late_labels_.size(); ++i) {
      const std::size_t known = late_labels_[i].known;
      change_labels(*late_labels_[i].field, schema_.record_size, records, [&](std::uint32_t own) {
        return own < known ? own : share.late_numbers[i].at(own - known);
      });
    }
  }

  std::span<const fs::path> shares_;
  const Schema& schema_;
  std::size_t first_;
  std::vector<std::uint64_t> starts_;  // in records, by bucket and then by share
  mutable std::mutex mutex_;
  mutable std::vector<LateLabels> late_labels_;
  mutable std::map<std::size_t, std::shared_ptr<const OpenShare>> open_;
};

}  // namespace

void scatter_share(const RecordSource& source, Share share, const Plan& plan, const Cut& cut,
                   const store::Labels& known, const Settings& settings, const fs::path& folder,
                   Monitor& monitor) {
  const PlannedLabels relabelled(source, known);
  Workers workers(threads_for(settings, Buckets::kMemoryPerThread));
  Scratch scratch(scratch_memory(settings, workers.count() * Buckets::kMemoryPerThread, plan.layer),
                  settings.scratch, settings.scratch);
  Buckets buckets(relabelled, cut, scratch, workers, monitor, share.count == 1 ? "Reading" : "",
                  share);
  Findings found = Findings::of(relabelled, buckets.total());
  for (auto& [name, texts] : found.labels) {
    texts.erase(texts.begin(), texts.begin() + std::ssize(known.at(name)));
  }
  archive::save(folder / kShareFindings, found);
  archive::save(folder / kShareCounts,
                write_buckets(buckets, cut.bucket_count(), source.schema().record_size,
                              folder / kShareRecords, monitor));
}

Gathered gather_shares(std::span<const fs::path> shares, const Schema& schema,
                       const store::Labels& known, const LabelWatcher& watch,
                       const fs::path& index) {
  std::map<std::string, Numbering> numberings;
  const auto add_labels = [&](const store::Labels& labels) {
    for (const auto& [name, texts] : labels) {
      Numbering& numbering = numberings.try_emplace(name, std::span<std::string>()).first->second;
      for (const std::string& text : texts) {
        const std::size_t before = numbering.texts().size();
        if (numbering.number_of(text) == before) watch(schema, *schema.find(name), text);
      }
    }
  };
  add_labels(known);

  Gathered all;
  std::vector<std::uint64_t> starts;
  for (std::size_t share = 0; share < shares.size(); ++share) {
    const auto found = archive::load<Findings>(shares[share] / kShareFindings);
    add_labels(found.labels);
    all.found.count += found.count;
    all.found.dropped += found.dropped;
    std::vector<std::uint8_t>& depths = all.found.color_depths;
    depths.resize(found.color_depths.size());
    std::ranges::transform(depths, found.color_depths, depths.begin(), std::ranges::max);

    const auto counts = archive::load<std::vector<std::uint64_t>>(shares[share] / kShareCounts);
    all.counts.resize(counts.size());
    starts.resize((counts.size() + 1) * shares.size());
    for (std::size_t bucket = 0, at = share; bucket < counts.size(); at += shares.size()) {
      starts[at + shares.size()] = starts[at] + counts[bucket];
      all.counts[bucket] += counts[bucket];
      ++bucket;
    }
  }
  for (const auto& [name, numbering] : numberings) all.found.labels[name] = numbering.texts();
  File file = File::create(index);
  file.write(0, std::as_bytes(std::span(starts)));
  file.close();
  return all;
}

std::unique_ptr<SortedRecords> open_scattered(std::span<const fs::path> shares,
                                              const Schema& schema, const store::Labels& known,
                                              const store::Labels& all, const fs::path& index,
                                              std::size_t first, std::size_t end) {
  return std::make_unique<Scattered>(shares, schema, known, all, index, first, end);
}

void drop_share(const fs::path& folder) {
  std::error_code ignored;
  fs::remove(folder / kShareRecords, ignored);
}

}  // namespace lodestream::tiler
