// Parquet, and the points of GeoParquet.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "base/json_limits.hpp"
#include "formats/arrow/module.hpp"
#include "formats/bytes.hpp"
#include "formats/sampling.hpp"
#include "formats/table/names.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

namespace fs = std::filesystem;
using Leaf = ParquetFile::Leaf;
using Point = std::array<double, 3>;

/// Each part unpacks the dictionaries of its row group afresh, so parts are long.
constexpr std::uint64_t kPartRows = 1 << 20;

/// Runs `work`, and reports a failure of Arrow's as one of the file.
template <class Work>
decltype(auto) guarded(const fs::path& path, const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    const std::string_view reason = error.what();
    fail("{}: cannot be read as Parquet: {}; get a whole copy, or save it again", path.string(),
         to_utf8(reason.substr(0, reason.find('\n'))));
  }
}

struct WkbPoint {
  Point point;
  bool has_z;
};

/// A point in well-known binary, of the ISO kind or PostGIS's. No bytes are a point of NaNs.
std::optional<WkbPoint> parse_wkb(std::string_view wkb) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  constexpr std::uint32_t kHasZ = 0x8000'0000;
  constexpr std::uint32_t kHasSrid = 0x2000'0000;
  if (wkb.empty()) return WkbPoint{{kNan, kNan, kNan}, false};
  const auto take = [&]<class T>(std::size_t offset, T) {
    auto bytes = load<std::array<char, sizeof(T)>>(std::as_bytes(std::span(wkb)).data() + offset);
    if (wkb.front() == 0) std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
  };
  if (wkb.size() < 5) return std::nullopt;
  const std::uint32_t type = take(1, std::uint32_t{});
  const std::uint32_t code = type & 0xFFFF;
  const bool has_z = (type & kHasZ) != 0 || code == 1001 || code == 3001;
  const std::size_t start = (type & kHasSrid) != 0 ? 9 : 5;
  if (code % 1000 != 1 || wkb.size() < start + (has_z ? 24 : 16)) return std::nullopt;
  return WkbPoint{{take(start, 0.0), take(start + 8, 0.0), has_z ? take(start + 16, 0.0) : 0},
                  has_z};
}

struct Part {
  int group;
  std::uint64_t first;  ///< in the group
  std::uint64_t count;
  std::uint64_t row;  ///< in the file
};

/// Lets the tasks of a loop do something one after another, in their order.
class Turn {
 public:
  Turn(std::atomic<std::size_t>& current, std::size_t own) : current_(current), own_(own) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    wait();
    ++current_;
    current_.notify_all();
  }

  void wait() const {
    for (std::size_t now = current_; now != own_; now = current_) current_.wait(now);
  }

 private:
  std::atomic<std::size_t>& current_;
  std::size_t own_;
};

class ParquetTable final : public Table {
 public:
  /// `leaves` that are geometry give a column for each axis, of which they have `axes`.
  ParquetTable(Description about, std::unique_ptr<ParquetFile> file, std::vector<Leaf> leaves,
               std::size_t axes, std::vector<Part> parts, std::size_t samplers)
      : Table(std::move(about)),
        file_(std::move(file)),
        leaves_(std::move(leaves)),
        axes_(axes),
        parts_(std::move(parts)),
        samplers_(samplers) {}

  void read(std::size_t index, const Consumer& consume) const override {
    const Part& part = parts_.at(index);
    deliver(*open(part), part, consume);
  }

  /// Rows come by the page, so a sample is a few long runs. Most of its cost is in unpacking the
  /// first pages of each row group, which threads do side by side.
  void sample(std::size_t wanted, const Consumer& consume) const override {
    const std::uint64_t total = std::clamp<std::uint64_t>(wanted, 1, about().rows);
    const std::uint64_t runs =
        std::min({(total + 255) / 256, 16 + (about().rows >> 19), std::uint64_t{512}});
    std::vector<std::vector<Part>> groups;
    spread_runs(about().rows, total, runs, [&](std::uint64_t row, std::uint64_t count) {
      for (const std::uint64_t end = row + count; row < end; row += groups.back().back().count) {
        const Part& part = *(std::ranges::upper_bound(parts_, row, {}, &Part::row) - 1);
        if (groups.empty() || groups.back().back().group != part.group) groups.emplace_back();
        groups.back().push_back({part.group, part.first + (row - part.row),
                                 std::min(end, part.row + part.count) - row, row});
      }
    });
    std::atomic<std::size_t> current = 0;
    Workers workers(std::min(groups.size(), samplers_));
    workers.for_each(groups.size(), [&](std::size_t index, unsigned /*worker*/) {
      const Turn turn(current, index);
      const auto cursor = open(groups[index].front());
      for (const Part& run : groups[index]) {
        deliver(*cursor, run, [&](const Batch& batch) {
          turn.wait();
          consume(batch);
        });
      }
    });
  }

 private:
  [[nodiscard]] std::unique_ptr<ParquetFile::Cursor> open(const Part& part) const {
    return guarded(about().path, [&] { return file_->open(part.group, leaves_); });
  }

  void deliver(ParquetFile::Cursor& cursor, const Part& part, const Consumer& consume) const {
    const std::size_t capacity = batch_rows(about().columns.size());
    std::vector<Cells> columns;
    std::vector<Point> points;
    for (std::uint64_t first = 0; first < part.count; first += capacity) {
      const std::size_t rows = std::min<std::uint64_t>(capacity, part.count - first);
      const auto locate = [&](std::size_t row) {
        return fmt::format("row {}", part.row + first + row + 1);
      };
      const auto cells =
          guarded(about().path, [&] { return cursor.read(part.first + first, rows); });
      columns.assign(cells.begin(), cells.end());
      if (axes_ > 0) {
        points.clear();
        for (const std::string_view wkb : std::span(columns.back().texts, rows)) {
          const auto parsed = parse_wkb(wkb);
          if (!parsed || (parsed->has_z && axes_ < 3)) {
            fail("{}: the geometry of {} is not a point like the first; save points of one kind",
                 about().path.string(), locate(points.size()));
          }
          points.push_back(parsed->point);
        }
        columns.pop_back();
        for (std::size_t axis = 0; axis < axes_; ++axis) {
          columns.push_back({reinterpret_cast<const std::byte*>(&points[0][axis]), sizeof(Point)});
        }
      }
      consume({rows, columns, locate});
    }
  }

  std::unique_ptr<ParquetFile> file_;
  std::vector<Leaf> leaves_;  ///< the geometry, if any, is the last
  std::size_t axes_;
  std::vector<Part> parts_;
  std::size_t samplers_;  ///< the most threads that take a sample
};

/// Notes the main geometry column and its coordinate system. Returns whether it has heights.
bool read_geo_metadata(const std::string& text, Table::Description& about) {
  using nlohmann::json;
  if (exceeds_json_limits(text)) throw std::runtime_error("its metadata is nested too deeply");
  const json geo = json::parse(text, nullptr, false);
  if (!geo.is_object()) return false;
  about.geometry = geo.value("primary_column", "");
  const json column = geo.value("columns", json::object()).value(about.geometry, json::object());
  if (!column.contains("crs")) {
    about.crs = "EPSG:4326";  // the default, OGC:CRS84, but for the order of its axes
    about.degrees = true;
  } else if (const json& crs = column["crs"]; crs.is_object()) {
    about.degrees = crs.value("type", "") == "GeographicCRS";
    const json id = crs.value("id", json::object());
    if (id.value("authority", "") == "EPSG" && id.value("code", json()).is_number()) {
      about.crs = "EPSG:" + id["code"].dump();
    }
  }
  return column.value("geometry_types", json()).dump().find(" Z") != std::string::npos;
}

/// The axes of the first point of `leaf`; 0 if its geometry is something else.
std::size_t count_axes(const ParquetFile& file, const Leaf& leaf, const Part& part) {
  const auto cursor = file.open(part.group, {&leaf, 1});
  for (std::uint64_t row = 0; row < part.count; ++row) {
    const std::string_view wkb = *cursor->read(row, 1).front().texts;
    if (wkb.empty()) continue;
    const auto parsed = parse_wkb(wkb);
    return !parsed ? 0 : parsed->has_z ? 3 : 2;
  }
  return 3;
}

std::vector<Part> parts_of(const ParquetFile& file, const fs::path& path) {
  // Run lengths shrink a constant column to almost nothing, but each page needs a header.
  constexpr std::uint64_t kMostRowsPerByte = 1 << 16;
  const std::uint64_t most = File::open(path).size() * kMostRowsPerByte;
  std::vector<Part> parts;
  std::uint64_t row = 0;
  for (int group = 0; const std::uint64_t rows : file.group_rows()) {
    if (rows > most - row) throw std::runtime_error("it counts more rows than it can hold");
    for (std::uint64_t first = 0; first < rows; first += kPartRows) {
      parts.push_back({group, first, std::min(kPartRows, rows - first), row + first});
    }
    row += rows;
    ++group;
  }
  return parts;
}

std::unique_ptr<Table> open_table(const fs::path& path, const OpenOptions& options,
                                  Monitor& monitor) {
  std::ignore = File::open(path);  // refuses pipes and the like, on which Arrow would wait
  auto file = arrow_module().open_parquet(path);
  std::vector<Part> parts = parts_of(*file, path);
  Table::Description about{.path = path, .parts = parts.size()};
  if (parts.empty())
    return std::make_unique<ParquetTable>(about, nullptr, std::vector<Leaf>(), 0, parts, 1);
  about.rows = parts.back().row + parts.back().count;
  const bool has_z = read_geo_metadata(file->metadata("geo"), about);

  std::vector<Leaf> leaves;
  std::optional<Leaf> geometry;
  std::size_t axes = 0;
  for (Leaf& leaf : file->leaves()) {
    Column& column = leaf.column;
    column.name = to_utf8(column.name);
    const bool is_geometry = about.geometry.empty() ? leaf.geometry : column.name == about.geometry;
    const bool is_wkb = leaf.binary && is_geometry && leaf.length == 1 && !geometry;
    if (is_wkb) axes = count_axes(*file, leaf, parts.front());
    if (is_wkb && axes > 0) {
      about.geometry = column.name;
      geometry = leaf;
    } else if (leaf.binary || leaf.length == 0 || leaf.length > kMaxRecordSize ||
               !(leaf.uniform || is_position_list(column.name))) {
      monitor.warn(
          fmt::format("{}: column \"{}\" is left out: it is not a number, a text or a short "
                      "list of numbers of one length",
                      path.string(), excerpt(column.name)));
    } else {
      add_columns(about.columns, column, leaf.length);
      leaves.push_back(std::move(leaf));
    }
  }
  if (geometry) {
    if (has_z) axes = 3;
    add_columns(about.columns, {about.geometry}, axes);
    leaves.push_back(*geometry);
  }
  for (const Leaf& leaf : leaves) about.part_memory += leaf.memory;
  // There may be thousands of small files.
  if (parts.size() == 1) file->forget_metadata();
  if (leaves.empty())
    fail("{}: has no column of numbers or points; is this the file?", path.string());
  const std::size_t samplers =
      std::clamp<std::uint64_t>(options.memory / 8 / about.part_memory, 1,
                                options.threads != 0 ? options.threads : available_threads());
  return std::make_unique<ParquetTable>(std::move(about), std::move(file), std::move(leaves), axes,
                                        std::move(parts), samplers);
}

}  // namespace

std::unique_ptr<Table> open_parquet(const fs::path& path, Context& context) {
  return guarded(path, [&] { return open_table(path, context.options, context.monitor); });
}

}  // namespace lodestream::formats
