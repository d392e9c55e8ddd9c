#pragma once

// The one list of options, from which the command line takes its flags and Python its keywords.

#include <span>
#include <string>
#include <string_view>

#include "options/request.hpp"
#include "options/values.hpp"

namespace lodestream::options {

struct Option {
  /// Notes the option in `request`. @throws UsageError, which names the flag.
  void apply(Request& request, Words words) const;
  /// Its name in Python.
  [[nodiscard]] std::string keyword() const;

  std::string group;  ///< the heading that help lists it under, if any
  std::string flag;
  /// What help shows for its value: nothing if it has none, and in brackets if it need not.
  std::string value;
  std::string help;
  void (*take)(Request&, Words);
};

/// In the order in which help lists them.
[[nodiscard]] std::span<const Option> table();

/// @throws UsageError if no option has this flag.
[[nodiscard]] const Option& named(std::string_view flag);

}  // namespace lodestream::options
