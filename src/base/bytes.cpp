#include "base/bytes.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fstream>

#include "base/fail.hpp"

namespace lodestream {
namespace {

// A control group's limit binds all groups below it, so every ancestor counts.
std::uint64_t control_group_limit() {
  std::uint64_t least = ~std::uint64_t{0};
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find("memory") > line.find('/')) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);;
         group = group.parent_path()) {
      std::ifstream file(root / group / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (std::uint64_t limit = 0; file >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace

std::uint64_t parse_bytes(std::string_view text) {
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string unit;
  for (const unsigned char c : text.substr(static_cast<std::size_t>(parsed.ptr - text.data()))) {
    if (c != ' ') unit.push_back(static_cast<char>(std::tolower(c)));
  }
  const std::size_t prefix = unit.empty() ? 0 : std::string_view("kmgt").find(unit.front()) + 1;
  const std::string rest = unit.substr(prefix > 0 ? 1 : 0);
  const bool known = rest.empty() || rest == "b" || (prefix > 0 && (rest == "ib" || rest == "i"));
  const double bytes = number * std::pow(rest == "b" ? 1000 : 1024, prefix);
  if (parsed.ec != std::errc() || !known || !(bytes >= 1 && bytes < 0x1p62)) {
    fail<UsageError>("\"{}\" is not a size; write it like 512MiB or 2GB", text);
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  const int prefix = bytes < 1 << 20 ? 1 : bytes < 1 << 30 ? 2 : 3;
  const double units = std::ldexp(static_cast<double>(bytes), -10 * prefix);
  const double steps = units < 10 ? 100 : units < 100 ? 10 : 1;  // three digits, rounded up
  return fmt::format("{}{}iB", std::ceil(units * steps) / steps, " KMG"[prefix]);
}

std::uint64_t available_memory() {
  const auto machine = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
                       static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &address_space);
  return std::min({machine, control_group_limit(), std::uint64_t{address_space.rlim_cur}});
}

}  // namespace lodestream
