// Buckets on a file system that several processes share. Each process sorts a share of the input
// into one file, in which the buckets follow each other.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tiler/buckets.hpp"
#include "tiler/plan.hpp"

namespace lodestream::tiler {

/// Sorts `share` of `source` into `folder`. `known` are the labels by which `plan` was made;
/// `source` may number its own in any way.
void scatter_share(const RecordSource& source, Share share, const Plan& plan, const Cut& cut,
                   const store::Labels& known, const Settings& settings,
                   const std::filesystem::path& folder, Monitor& monitor);

/// Told once of each different text of a categorical field. It may throw.
using LabelWatcher = std::function<void(const Schema&, const Field&, const std::string&)>;

struct Gathered {
  Findings found;
  std::vector<std::uint64_t> counts;  ///< of each bucket
};

/// Adds up the folders of all `shares`, and writes where each bucket lies in them to `index`.
[[nodiscard]] Gathered gather_shares(std::span<const std::filesystem::path> shares,
                                     const Schema& schema, const store::Labels& known,
                                     const LabelWatcher& watch, const std::filesystem::path& index);

/// The buckets from `first` up to `end` of all `shares`, with labels numbered as in `all`, which
/// `gather_shares` found. The arguments must outlive the result.
[[nodiscard]] std::unique_ptr<SortedRecords> open_scattered(
    std::span<const std::filesystem::path> shares, const Schema& schema, const store::Labels& known,
    const store::Labels& all, const std::filesystem::path& index, std::size_t first,
    std::size_t end);

/// Frees the disk space of a share whose buckets have all been tiled.
void drop_share(const std::filesystem::path& folder);

}  // namespace lodestream::tiler
