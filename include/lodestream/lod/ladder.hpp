// The thresholds of a ladder of levels: picking by them, and deriving, checking and repairing them.
// Level 0 is the coarsest. These functions need no registry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/lod/camera.hpp"

namespace lodestream::lod {

/// The level for `metric`, given the level picked last time.
///
/// Walks up from level 0 while thresholds[i] <= metric. That level is taken at once if it is no
/// coarser than `current`; otherwise only when the metric has fallen below the threshold of
/// `current` by more than `hysteresis` times the gap to the threshold beneath. NaN keeps `current`,
/// which is clamped to the ladder. An empty ladder has no pick.
[[nodiscard]] std::optional<std::size_t> pick_level(std::span<const double> thresholds,
                                                    double metric, std::size_t current,
                                                    double hysteresis = 0.1);

/// A ladder as a store states it. Anything may be missing or wrong.
struct StoredLadder {
  std::optional<std::string> selector{};  ///< `screen-area` or `coverage`; absent means `coverage`.
  std::optional<double> default_level{};
  std::vector<std::optional<double>> thresholds{};  ///< One per level.
  std::vector<double> min_pixel_sizes{};  ///< What old stores have in place of thresholds.
};

/// Where a ladder stands, which decides how large it must look to earn its finest level.
struct LadderContext {
  /// The ladder lies inside a partition, or is a coarse overview above one.
  bool partition_bound = false;
  /// The number of parts of that partition, if known. One part counts as a whole object.
  std::optional<std::size_t> parts{};
};

/// `screen-area` thresholds that halve from 0.5 at the finest level, or from 1 if partition-bound.
/// Throws `std::invalid_argument` if there is no level or the finest has no elements.
[[nodiscard]] StoredLadder derive_ladder(std::span<const std::uint64_t> element_counts,
                                         const LadderContext& context = {});

/// A warning if a ladder was derived as partition-bound and its partition has turned out to have
/// one part. The ladder is to be left as written.
[[nodiscard]] std::optional<std::string> review_ladder(const LadderContext& derived_with,
                                                       std::size_t parts);

/// An author's own thresholds, unchanged, in `coverage` units. Throws `std::invalid_argument`
/// unless there is one per level and they pass `validate_ladder`.
[[nodiscard]] StoredLadder author_ladder(std::span<const double> thresholds, std::size_t levels);

/// The first thing wrong with `ladder`, if anything is. Call it before every write.
[[nodiscard]] std::optional<std::string> validate_ladder(const StoredLadder& ladder);

struct RepairedLadder {
  Selector selector = Selector::coverage;
  std::size_t default_level = 0;     ///< An index into `thresholds`.
  std::vector<double> thresholds{};  ///< Finite, and never falling.
  std::vector<std::size_t> order{};  ///< Level i is the stored level `order[i]`.
  std::vector<std::string> warnings{};
  std::vector<std::string> errors{};  ///< To be logged; the ladder is usable all the same.
};

/// What a reader makes of `ladder`. It refuses nothing.
[[nodiscard]] RepairedLadder repair_ladder(const StoredLadder& ladder);

}  // namespace lodestream::lod
