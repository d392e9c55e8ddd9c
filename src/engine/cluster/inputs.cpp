#include "engine/cluster/inputs.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "base/workers.hpp"
#include "tiler/archived.hpp"

namespace lodestream::engine {
namespace {

// Some of the files of a layer, standing in for all.
class SomeFiles final : public RecordSource {
 public:
  SomeFiles(std::unique_ptr<RecordSource> some, std::vector<std::uint32_t> numbers,
            const FileMap& map, const InputShape& whole, const std::string& sequence)
      : some_(std::move(some)), numbers_(std::move(numbers)), map_(map), whole_(whole) {
    for (const std::uint32_t file : numbers_) {
      own_first_parts_.push_back(own_first_parts_.back() + map.first_parts[file + 1] -
                                 map.first_parts[file]);
    }
    for (const Field& field : schema().fields) {
      if (field.name == field_names::kSourceFile || field.name == sequence) {
        number_offsets_.push_back(field.offset);
      }
    }
  }

  [[nodiscard]] bool is_faithful() const {
    Schema own = some_->schema();
    own.stretch = schema().stretch;  // it depends on where the points lie, and changes no record
    return own == schema() && some_->part_count() == own_first_parts_.back() &&
           some_->dropped() == 0;
  }

  [[nodiscard]] const Schema& schema() const override { return whole_.schema; }
  [[nodiscard]] std::uint64_t count() const override { return whole_.count; }
  [[nodiscard]] std::size_t part_count() const override { return whole_.parts; }
  [[nodiscard]] std::uint64_t dropped() const override { return some_->dropped(); }
  [[nodiscard]] FormatHeader header() const override { return some_->header(); }
  [[nodiscard]] std::vector<std::byte> sample(std::size_t /*wanted*/) const override { return {}; }
  [[nodiscard]] std::vector<std::string> labels(const Field& field) const override {
    return some_->labels(field);
  }

  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override {
    std::vector<std::uint8_t> own = some_->color_depths();
    if (whole_.color_depths == 1) return own;
    std::vector<std::uint8_t> all(whole_.color_depths);
    for (std::size_t i = 0; i < own.size(); ++i) all[numbers_[i]] = own[i];
    return all;
  }

  void read(std::size_t part, std::span<std::byte> scratch,
            const Consumer& consume) const override {
    const std::uint32_t file = map_.file_of(part);
    const auto place = std::ranges::lower_bound(numbers_, file) - numbers_.begin();
    const std::size_t size = schema().record_size;
    some_->read(own_first_parts_[place] + part - map_.first_parts[file], scratch,
                [&](std::span<const std::byte> records) {
                  for (const std::size_t offset : number_offsets_) {
                    for (std::size_t at = offset; at < records.size(); at += size) {
                      std::memcpy(&scratch[at], &file, sizeof file);
                    }
                  }
                  consume(records);
                });
  }

 private:
  std::unique_ptr<RecordSource> some_;
  std::vector<std::uint32_t> numbers_;  // of its files, among all
  const FileMap& map_;
  const InputShape& whole_;
  std::vector<std::size_t> own_first_parts_{0};
  std::vector<std::size_t> number_offsets_;  // of the fields that hold the number of the file
};

// The first file of each of the first few different `traits`.
void add_witnesses(std::span<const std::size_t> traits, std::span<const std::size_t> parts,
                   std::size_t most, std::vector<std::uint32_t>& witnesses) {
  std::set<std::size_t> met;
  for (std::uint32_t file = 0; file < traits.size() && met.size() < most; ++file) {
    if (parts[file] > 0 && met.insert(traits[file]).second) witnesses.push_back(file);
  }
}

}  // namespace

std::uint32_t FileMap::file_of(std::size_t part) const {
  return static_cast<std::uint32_t>(std::ranges::upper_bound(first_parts, part) -
                                    first_parts.begin() - 1);
}

InputShape InputShape::of(const RecordSource& source) {
  return {source.schema(), source.count(), source.part_count(), source.color_depths().size()};
}

FileMap map_files(std::span<const std::filesystem::path> files, const formats::OpenOptions& options,
                  unsigned threads, Monitor& monitor) {
  formats::OpenOptions alone = options;
  alone.sequence.clear();
  std::vector<std::size_t> parts(files.size());
  std::vector<std::size_t> layouts(files.size());
  std::vector<std::size_t> grids(files.size());
  std::atomic<bool> has_own_numbers = false;
  Workers(threads).for_each(files.size(), [&](std::size_t file, unsigned /*worker*/) {
    monitor.throw_if_cancelled();
    try {
      Monitor silent;
      const auto source = formats::open(files.subspan(file, 1), alone, silent);
      const Schema& schema = source->schema();
      const std::hash<std::string> hash;
      parts[file] = source->part_count();
      layouts[file] = hash(archive::encode(schema.fields, schema.scale, schema.crs));
      grids[file] = hash(archive::encode(schema.origin));
      if (schema.find(field_names::kSourceFile) != nullptr) has_own_numbers = true;
    } catch (const Error&) {
      parts[file] = 0;  // it is empty, or else the parts will not add up
    }
  });
  if (has_own_numbers) return {};

  constexpr std::size_t kMostLayouts = 32;
  constexpr std::size_t kMostGrids = 4;
  FileMap map{{0}, {static_cast<std::uint32_t>(files.size() - 1), 0}};
  std::partial_sum(parts.begin(), parts.end(), std::back_inserter(map.first_parts));
  add_witnesses(layouts, parts, kMostLayouts, map.witnesses);
  add_witnesses(grids, parts, kMostGrids, map.witnesses);
  return map;
}

std::unique_ptr<RecordSource> open_stretch(std::span<const std::filesystem::path> files,
                                           const FileMap& map, const InputShape& whole,
                                           std::size_t first, std::size_t end,
                                           const formats::OpenOptions& options, Monitor& monitor) {
  if (map.first_parts.empty() || map.first_parts.back() != whole.parts) return nullptr;
  std::set<std::uint32_t> numbers(map.witnesses.begin(), map.witnesses.end());
  for (std::size_t part = first; part < end; part = map.first_parts[map.file_of(part) + 1]) {
    numbers.insert(map.file_of(part));
  }
  std::vector<std::filesystem::path> some;
  some.reserve(numbers.size());
  for (const std::uint32_t file : numbers) some.push_back(files[file]);
  try {
    auto source = std::make_unique<SomeFiles>(formats::open(some, options, monitor),
                                              std::vector(numbers.begin(), numbers.end()), map,
                                              whole, options.sequence);
    return source->is_faithful() ? std::move(source) : nullptr;
  } catch (const Error&) {
    return nullptr;  // opening all files will tell whether anything is really wrong
  }
}

}  // namespace lodestream::engine
