#include "formats/opening.hpp"

#include <string>

#include "base/fail.hpp"

namespace lodestream::formats {

std::vector<std::uint32_t> open_each(
    std::span<const std::filesystem::path> files, ElementKind kind, Monitor& monitor,
    const std::function<bool(const std::filesystem::path&)>& open_file) {
  std::vector<std::uint32_t> numbers;
  std::vector<std::string> empty;
  for (std::uint32_t number = 0; const std::filesystem::path& file : files) {
    monitor.throw_if_cancelled();
    if (open_file(file)) {
      numbers.push_back(number);
    } else {
      empty.push_back(file.string());
    }
    ++number;
    if (files.size() > 1) monitor.progress("Opening", number, files.size());
  }
  if (!empty.empty()) {
    const std::string_view elements = kElementKindNames[static_cast<int>(kind)];
    const std::string news =
        empty.size() == 1
            ? fmt::format("{}: the file is empty: it holds no {}", empty.front(), elements)
            : fmt::format("{} and {} more are empty: they hold no {}", empty.front(),
                          empty.size() - 1, elements);
    if (numbers.empty()) fail("{}; name a file that has some", news);
    monitor.warn(news);
  }
  return numbers;
}

}  // namespace lodestream::formats
