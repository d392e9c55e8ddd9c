#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lodestream/types.hpp"

namespace lodestream::engine {

/// Some values of an attribute or a dimension, ends included.
struct Window {
  double low = 0;
  double high = 0;
  /// It was given as one value, not as a range.
  bool at_value = false;
};

/// What `value` means for `name`, whose `labels` are empty unless it is text. A label stands for
/// its index. @throws UsageError for what is no number, and `Error` for what is no label.
[[nodiscard]] Window window_of(const Value& value, std::string_view name,
                               std::span<const std::string> labels);

/// Whether two names differ by no more than case.
[[nodiscard]] bool same_name(std::string_view a, std::string_view b);

/// Empty unless the class has one meaning in every version of LAS.
[[nodiscard]] std::string_view las_class_name(double number);

}  // namespace lodestream::engine
