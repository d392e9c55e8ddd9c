#include "tiler/meeting.hpp"

#include <utility>

namespace lodestream::tiler {
namespace {

// A lopsided cut can keep many forests waiting. Past this many bytes they wait on disk.
constexpr std::size_t kMaxBytesInMemory = 24 << 20;

}  // namespace

void Meeting::park(std::uint32_t part, Waiting waiting) {
  waiting.size = waiting.points.size();
  if (bytes_in_memory_ + waiting.size <= kMaxBytesInMemory) {
    bytes_in_memory_ += waiting.size;
  } else {
    const File& file = file_ ? *file_ : file_.emplace(scratch_.new_file());
    file.write(file_size_, std::exchange(waiting.points, {}));
    waiting.file_offset = std::exchange(file_size_, file_size_ + waiting.size);
  }
  waiting_.emplace(part, std::move(waiting));
}

Meeting::Waiting Meeting::unpark(std::uint32_t part) {
  Waiting waiting = std::move(waiting_.extract(part).mapped());
  if (waiting.file_offset && file_) {
    waiting.points.resize(waiting.size);
    file_->read(*waiting.file_offset, waiting.points);
  } else {
    bytes_in_memory_ -= waiting.size;
  }
  return waiting;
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
      Waiting own;
      if (!empty) own.forest = stack.pop(own.points);
      return park(part, std::move(own));
    }
    Waiting other = unpark(sibling);
    lock.unlock();

    if (other.forest.roots.empty()) continue;
    stack.push(std::move(other.forest), other.points, !empty && !is_lower);
    if (!std::exchange(empty, false)) stack.join(parts[parent].level);
  }
}

void Meeting::collect(ForestStack& stack) {
  Waiting whole = unpark(0);
  stack.push(std::move(whole.forest), whole.points);
}

std::optional<Meeting::Side> Meeting::take_waiting() {
  if (waiting_.empty()) return std::nullopt;
  const std::uint32_t part = waiting_.begin()->first;
  Waiting waiting = unpark(part);
  return Side{part, std::move(waiting.forest), std::move(waiting.points)};
}

}  // namespace lodestream::tiler
