#include "formats/formats.hpp"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "formats/las/las.hpp"
#include "formats/merge.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view extension;
  /// Null where the format cannot be read. Files merge if they share `merge_headers`.
  std::unique_ptr<Input> (*open)(const fs::path&, Monitor&);
  FormatHeader (*merge_headers)(std::span<const std::unique_ptr<Input>>, Monitor&);
  /// Null where the format cannot be written.
  void (*write)(const RecordSource&, const File&, Workers&, Monitor&);
};

constexpr std::array kFormats{
    Format{".las", las::open, las::merge_headers, las::write_las},
    Format{".laz", las::open, las::merge_headers, las::write_laz},
};

/// The format that the extension of `path` names, if it has the `ability`.
const Format* find_format(const fs::path& path, auto Format::* ability) {
  const std::string extension = lower_case(path.extension().string());
  const auto* format = std::ranges::find(kFormats, extension, &Format::extension);
  return format != kFormats.end() && format->*ability != nullptr ? format : nullptr;
}

std::string extensions_with(auto Format::* ability) {
  std::vector<std::string_view> extensions;
  for (const Format& format : kFormats) {
    if (format.*ability != nullptr) extensions.push_back(format.extension);
  }
  return fmt::format("{}", fmt::join(extensions, ", "));
}

const Format& readable_format(const fs::path& path) {
  const Format* format = find_format(path, &Format::open);
  if (format == nullptr) {
    fail("{}: not a known kind of file; inputs end in {}", path.string(),
         extensions_with(&Format::open));
  }
  return *format;
}

const Format& writable_format(const fs::path& path) {
  const Format* format = find_format(path, &Format::write);
  if (format == nullptr) {
    fail<UsageError>("{}: cannot write this kind of file; end the name in one of {}", path.string(),
                     extensions_with(&Format::write));
  }
  return *format;
}

/// Hidden files and folders are passed over: `._tile.las`, which macOS leaves, is no LAS file.
std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (fs::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
      if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (find_format(entry->path(), &Format::open) != nullptr && !entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot list all that is in the folder: {}", folder.string(), error.code().message());
  }
  if (files.empty()) {
    fail("{}: no file in this folder ends in {}", folder.string(), extensions_with(&Format::open));
  }
  std::ranges::sort(files, natural_less,
                    [](const fs::path& file) -> std::string_view { return file.native(); });
  return files;
}

struct stat status_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) fail_system(path, "open");
  return status;
}

}  // namespace

std::vector<fs::path> list_inputs(std::span<const fs::path> inputs) {
  std::vector<fs::path> files;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const fs::path& input : inputs) {
    const bool folder = S_ISDIR(status_of(input).st_mode);
    for (fs::path& file : folder ? list_folder(input) : std::vector{input}) {
      const struct stat status = status_of(file);
      if (seen.emplace(status.st_dev, status.st_ino).second) files.push_back(std::move(file));
    }
  }
  return files;
}

std::unique_ptr<RecordSource> open(std::span<const fs::path> files, const OpenOptions& /*options*/,
                                   Monitor& monitor) {
  if (files.empty()) fail<UsageError>("no input file; name one at least");
  const auto merge_headers = readable_format(files.front()).merge_headers;
  MergeList list{.file_count = files.size()};
  std::vector<std::string> empty;
  for (std::uint32_t number = 0; const fs::path& file : files) {
    monitor.throw_if_cancelled();
    const Format& format = readable_format(file);
    if (format.merge_headers != merge_headers) {
      fail("{} and {} are of different formats; build them apart", files.front().string(),
           file.string());
    }
    if (auto input = format.open(file, monitor); input->count() > 0) {
      list.inputs.push_back(std::move(input));
      list.numbers.push_back(number);
    } else {
      empty.push_back(file.string());
    }
    ++number;
    if (files.size() > 1) monitor.progress("Opening", number, files.size());
  }
  if (!empty.empty()) {
    const std::string news =
        empty.size() == 1 ? fmt::format("{}: the file is empty: it holds no points", empty.front())
                          : fmt::format("{} and {} more are empty: they hold no points",
                                        empty.front(), empty.size() - 1);
    if (list.inputs.empty()) fail("{}; name a file that has some", news);
    monitor.warn(news);
  }

  std::unique_ptr<Input> layer;
  if (files.size() == 1) {
    layer = std::move(list.inputs.front());
  } else {
    FormatHeader header = merge_headers(list.inputs, monitor);
    layer = merge(std::move(list), std::move(header), monitor);
  }
  layer->set_stretch(measure_stretch(*layer, layer->crs()));
  return layer;
}

void require_writable_format(const fs::path& path) {
  writable_format(path);
}

void write(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  writable_format(output.path()).write(source, output, workers, monitor);
}

}  // namespace lodestream::formats
