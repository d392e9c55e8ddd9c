#include "tiler/meeting.hpp"

#include <utility>

namespace lodestream::tiler {

// The first gap of `size` bytes that lies all in memory or all in the file.
std::uint64_t Meeting::find_room(std::size_t size) const {
  const auto first_from = [&](std::uint64_t place) {
    return place + size > kMemory ? std::max(place, kMemory) : place;
  };
  std::uint64_t room = first_from(0);
  for (const auto& [place, taken] : sizes_) {
    if (room + size <= place) break;
    room = std::max(room, first_from(place + taken));
  }
  return room;
}

void Meeting::read(std::uint64_t place, std::span<std::byte> into) const {
  if (place >= kMemory && file_) return file_->read(place - kMemory, into);
  std::ranges::copy(memory_.bytes().subspan(place, into.size()), into.begin());
}

Meeting::Waiting Meeting::park(ForestStack& stack) {
  const std::uint64_t place = find_room(stack.top_size());
  sizes_[place] = stack.top_size();
  const auto write = [&](std::size_t offset, std::span<const std::byte> bytes) {
    if (place < kMemory) {
      std::ranges::copy(bytes, memory_.data() + place + offset);
    } else {
      const File& file = file_ ? *file_ : file_.emplace(scratch_.new_file());
      file.write(place - kMemory + offset, bytes);
    }
  };
  return {stack.pop(write), place};
}

// False if the part is empty, which leaves the stack as it is.
bool Meeting::unpark(std::uint32_t part, ForestStack& stack, bool beneath) {
  Waiting waiting = std::move(waiting_.extract(part).mapped());
  if (waiting.forest.roots.empty()) return false;
  sizes_.erase(waiting.place);
  stack.push(
      std::move(waiting.forest),
      [&](std::size_t offset, std::span<std::byte> into) { read(waiting.place + offset, into); },
      beneath);
  return true;
}

void Meeting::arrive(std::uint32_t part, bool empty, ForestStack& stack) {
  const auto parts = cut_.parts();
  for (;; part = parts[part].parent) {
    if (parts[part].scope == Cut::Scope::whole_slice) {
      if (!empty) stack.finish_slice();
      return;
    }
    const std::uint32_t parent = parts[part].parent;
    const bool is_lower = parent != Cut::kNone && parts[parent].lower == part;
    const std::uint32_t sibling = is_lower ? part + 1 : part - 1;
    std::unique_lock lock(mutex_);
    if (parent == Cut::kNone || !waiting_.contains(sibling)) {
      waiting_.emplace(part, empty ? Waiting() : park(stack));
      return;
    }
    const bool pushed = unpark(sibling, stack, !empty && !is_lower);
    lock.unlock();
    if (pushed && !std::exchange(empty, false)) stack.join(parts[parent].level);
  }
}

void Meeting::collect(ForestStack& stack) {
  unpark(0, stack, false);
}

std::optional<Meeting::Side> Meeting::take_waiting() {
  if (waiting_.empty()) return std::nullopt;
  auto entry = waiting_.extract(waiting_.begin());
  Side side{entry.key(), std::move(entry.mapped().forest), {}};
  if (!side.forest.roots.empty()) {
    side.points.resize(sizes_.extract(entry.mapped().place).mapped());
    read(entry.mapped().place, side.points);
  }
  return side;
}

}  // namespace lodestream::tiler
