#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace lodestream::formats {

/// Numbers the different texts of a column in the order in which they turn up, from any thread.
class Labels {
 public:
  static constexpr std::size_t kMostLabels = 65'536;

  /// `room` is the memory that it may take, in bytes.
  explicit Labels(std::size_t room) : room_(room) {}

  /// Looks up a run of texts for the price of one lock.
  class Reader {
   public:
    explicit Reader(Labels& labels) : labels_(labels), lock_(labels.mutex_) {}

    /// Nothing if `text` is new and there is no room for it, or if it is not UTF-8.
    [[nodiscard]] std::optional<std::uint32_t> number_of(std::string_view text);

   private:
    Labels& labels_;
    std::shared_lock<std::shared_mutex> lock_;
  };

  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  std::optional<std::uint32_t> add(std::string_view text);

  mutable std::shared_mutex mutex_;
  std::size_t room_;
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
};

}  // namespace lodestream::formats
