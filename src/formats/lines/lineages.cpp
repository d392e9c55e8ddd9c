#include "formats/lines/lineages.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/fail.hpp"

namespace lodestream::formats::lines {

Lineages::Lineages(std::filesystem::path path, std::size_t row_size, std::uint64_t rows,
                   std::uint64_t memory)
    : path_(std::move(path)),
      row_size_(row_size),
      most_tracks_(
          std::min({rows, memory / 2 / (row_size + sizeof(Track)), std::uint64_t{kNobody}})) {
  tracks_.reserve(most_tracks_);
  rows_.reserve(most_tracks_ * row_size);
}

void Lineages::add(Track track, const std::byte* first_row) {
  if (++count_ > most_tracks_) return;
  track.row = static_cast<std::uint32_t>(tracks_.size());
  tracks_.push_back(track);
  append(rows_, std::span(first_row, row_size_));
}

std::uint64_t Lineages::connect(bool timed) {
  if (count_ > most_tracks_) {
    fail("{}: finding the parents of {} tracks takes {}; build it with that --memory",
         path_.string(), count_,
         format_bytes(2 * count_ * (row_size_ + sizeof(Track)) + (1 << 20)));
  }
  std::ranges::sort(tracks_, {}, &Track::name);
  const bool zero_is_an_id = std::ranges::count(tracks_, Parent::none, &Track::claim) > 0;
  std::uint64_t orphans = 0;
  for (std::uint32_t i = 0; i < tracks_.size(); ++i) {
    Track& track = tracks_[i];
    if (track.claim == Parent::none || (track.claim == Parent::zero && !zero_is_an_id)) continue;
    const Track* parent = find(track.parent_name);
    if (parent == nullptr || parent == &track || (timed && parent->start >= track.start)) {
      if (track.claim == Parent::named) ++orphans;
      continue;
    }
    track.parent = static_cast<std::uint32_t>(parent - tracks_.data());
    track.next_sister = std::exchange(tracks_[track.parent].first_daughter, i);
  }
  hand_down_tags();
  return orphans;
}

const Lineages::Track* Lineages::find(std::uint64_t name) const {
  const auto found = std::ranges::lower_bound(tracks_, name, {}, &Track::name);
  return found != tracks_.end() && found->name == name ? &*found : nullptr;
}

// What no root leads to is in a cycle, or comes from one.
void Lineages::hand_down_tags() {
  std::vector<std::uint32_t> reached;
  for (std::uint32_t i = 0; i < tracks_.size(); ++i) {
    if (tracks_[i].parent == kNobody) reached.push_back(i);
  }
  for (std::size_t at = 0; at < reached.size(); ++at) {
    const Track& parent = tracks_[reached[at]];
    for (std::uint32_t i = parent.first_daughter; i != kNobody; i = tracks_[i].next_sister) {
      tracks_[i].tag = parent.tag;
      reached.push_back(i);
    }
  }
  if (reached.size() < tracks_.size()) {
    fail("{}: some tracks are their own ancestors; give --tracks the ids and then their parents",
         path_.string());
  }
}

}  // namespace lodestream::formats::lines
