#include "formats/table/labels.hpp"

#include <mutex>

#include "formats/text.hpp"

namespace lodestream::formats {

std::optional<std::uint32_t> Labels::Reader::number_of(std::string_view text) {
  if (const auto known = labels_.numbers_.find(text); known != labels_.numbers_.end()) {
    return known->second;
  }
  lock_.unlock();
  const auto number = labels_.add(text);
  lock_.lock();
  return number;
}

std::optional<std::uint32_t> Labels::add(std::string_view text) {
  constexpr std::size_t kOverhead = 96;  // a string and its entry in the map
  const std::unique_lock lock(mutex_);
  if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
  if (texts_.size() == kMostLabels || text.size() + kOverhead > room_ || !is_utf8(text)) {
    return std::nullopt;
  }
  room_ -= text.size() + kOverhead;
  const auto number = static_cast<std::uint32_t>(texts_.size());
  numbers_.emplace(texts_.emplace_back(text), number);
  return number;
}

std::vector<std::string> Labels::texts() const {
  const std::shared_lock lock(mutex_);
  return {texts_.begin(), texts_.end()};
}

}  // namespace lodestream::formats
