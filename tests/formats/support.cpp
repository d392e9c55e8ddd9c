#include "formats/support.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

namespace lodestream::formats::test {
namespace {

constexpr std::array<std::size_t, 11> kRecordSizes{20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67};

template <class Length>
std::string laid_out(const std::vector<TestVlr>& vlrs) {
  std::string bytes;
  for (const TestVlr& vlr : vlrs) {
    std::string head(52 + sizeof(Length), '\0');
    vlr.user.copy(&head[2], 16);
    put(head, 18, vlr.id);
    put(head, 20, static_cast<Length>(vlr.data.size()));
    bytes += head + vlr.data;
  }
  return bytes;
}

}  // namespace

TestLas::TestLas(int point_format, std::size_t count, std::size_t extra_bytes)
    : format(point_format),
      record_size(kRecordSizes.at(point_format) + extra_bytes),
      records(count * record_size, '\0') {
  std::mt19937_64 random(count + record_size);
  for (std::size_t at = 0; at < records.size(); at += 8) {
    const std::uint64_t bits = random();
    std::memcpy(&records[at], &bits, std::min<std::size_t>(8, records.size() - at));
  }
}

TestLas& TestLas::line(std::array<int, 3> step, std::array<int, 3> start) {
  for (int axis = 0; axis < 3; ++axis) {
    fill(4 * axis, [&](int index) { return start.at(axis) + (index * step.at(axis)); });
  }
  return *this;
}

std::string TestLas::bytes() const {
  std::string head(std::array{227, 227, 227, 235, 375}.at(minor), '\0');
  const std::string middle = laid_out<std::uint16_t>(vlrs);
  const std::uint64_t points_end = head.size() + middle.size() + records.size();
  head.replace(0, 4, "LASF");
  put(head, 24, std::array<char, 2>{1, static_cast<char>(minor)});
  put<std::uint16_t>(head, 94, head.size());
  put<std::uint32_t>(head, kPointsOffsetAt, head.size() + middle.size());
  put<std::uint32_t>(head, 100, vlrs.size());
  put<std::uint8_t>(head, kFormatAt, format);
  put<std::uint16_t>(head, kRecordSizeAt, record_size);
  put<std::uint32_t>(head, kLegacyCountAt, format < 6 ? count() : 0);
  put(head, kScaleAt, scale);
  put(head, kOffsetAt, offset);
  if (!evlrs.empty() && evlrs.front().id == 65535) {
    put<std::uint16_t>(head, 6, 2);
    put(head, 227, points_end);
  }
  if (minor == 4) {
    put(head, 235, evlrs.empty() ? 0 : points_end);
    put<std::uint32_t>(head, 243, evlrs.size());
    put<std::uint64_t>(head, kCountAt, count());
  }
  return head + middle + records + laid_out<std::uint64_t>(evlrs);
}

TestVlr wkt(const std::string& text) {
  return {"LASF_Projection", 2112, text + '\0'};
}

TestVlr geotiff(const std::vector<std::array<std::uint16_t, 2>>& keys) {
  using Entry = std::array<std::uint16_t, 4>;
  std::string data(8 * (keys.size() + 1), '\0');
  put(data, 0, Entry{1, 1, 0, static_cast<std::uint16_t>(keys.size())});
  for (std::size_t at = 0; const auto& [id, value] : keys)
    put(data, at += 8, Entry{id, 0, 1, value});
  return {"LASF_Projection", 34735, data};
}

std::string descriptor(const std::string& name, int type, int options, std::array<double, 3> scale,
                       std::array<double, 3> offset) {
  std::string bytes(192, '\0');
  put<std::uint8_t>(bytes, 2, type);
  put<std::uint8_t>(bytes, 3, options);
  name.copy(&bytes[4], 32);
  put(bytes, 112, scale);
  put(bytes, 136, offset);
  return bytes;
}

void Listener::progress(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  const std::scoped_lock lock(mutex_);
  if (done == total) finished_stage = stage;
}

std::string records_of(const RecordSource& source, std::size_t piece) {
  std::string all;
  std::vector<std::byte> scratch((piece * source.schema().record_size) + 3);
  for (std::size_t part = 0; part < source.part_count(); ++part) {
    source.read(part, scratch, [&](std::span<const std::byte> records) {
      EXPECT_EQ(records.data(), scratch.data());
      all.append(reinterpret_cast<const char*>(records.data()), records.size());
    });
  }
  // Only a table may overestimate its rows.
  const std::size_t counted = (source.count() - source.dropped()) * source.schema().record_size;
  EXPECT_EQ(all.size(), source.header().format.empty() ? std::min(all.size(), counted) : counted);
  return all;
}

std::vector<double> column(const RecordSource& source, std::string_view name, int component) {
  const Field* field = source.schema().find(name);
  if (field == nullptr) throw std::out_of_range("no field " + std::string(name));
  const std::string records = records_of(source);
  std::vector<double> values;
  for (std::size_t at = field->offset; at < records.size(); at += source.schema().record_size) {
    if (field->bits != 0) {
      values.push_back((get<std::uint8_t>(records, at) >> field->first_bit) % (1 << field->bits));
      continue;
    }
    values.push_back(visit(field->type, [&]<class T>(T) {
      const auto value = static_cast<double>(get<T>(records, at + (component * sizeof(T))));
      return std::isnan(value) ? -1 : value;  // so that columns can be compared
    }));
  }
  return values;
}

std::vector<double> coordinates(const RecordSource& source, int axis) {
  std::vector<double> values = column(source, field_names::kPosition, axis);
  for (double& value : values) {
    value = (value * source.schema().scale[axis]) + source.schema().origin[axis];
  }
  return values;
}

std::vector<std::string> names_of(const Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.fields.size());
  for (const Field& field : schema.fields) names.push_back(field.name);
  return names;
}

std::string content_of(const fs::path& path) {
  return File::open(path).read_text(1 << 30);
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

FormatsTest::FormatsTest() {
  std::string name = fs::temp_directory_path() / "lodestream-formats-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("no temporary folder");
  folder = name;
}

FormatsTest::~FormatsTest() {
  fs::remove_all(folder);
}

fs::path FormatsTest::save(const std::string& name, const std::string& bytes) const {
  fs::path path = folder / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);
  File::create(path).write_text(bytes);
  return path;
}

std::unique_ptr<RecordSource> FormatsTest::open_file(const fs::path& path,
                                                     const OpenOptions& options) {
  return open(std::span(&path, 1), options, listener);
}

std::unique_ptr<RecordSource> FormatsTest::open_all(const std::vector<TestLas>& files) {
  std::vector<fs::path> paths;
  paths.reserve(files.size());
  for (const TestLas& las : files) {
    paths.push_back(save(std::to_string(paths.size()) + ".las", las.bytes()));
  }
  return open(paths, {}, listener);
}

fs::path FormatsTest::write_to(const std::string& name, const RecordSource& source,
                               unsigned threads) {
  fs::path path = folder / name;
  fs::remove(path);
  Workers workers(threads);
  write(source, File::create(path), workers, listener);
  return path;
}

std::string FormatsTest::compressed(const TestLas& las) {
  return content_of(write_to("compressed.laz", *open_file(save("plain.las", las.bytes()))));
}

std::string FormatsTest::refusal(const std::string& bytes) {
  const fs::path path = save("bad.laz", bytes);
  return error_of([&] {
    const auto source = open_file(path);
    EXPECT_FALSE(source->sample(100).empty());
    records_of(*source);
  });
}

void RealFilesTest::SetUp() {
  const char* named = std::getenv("LODESTREAM_TEST_DATA");
  const fs::path data = named != nullptr ? named : "../shared/data";
  points = data / "points";
  std::ifstream table(data / "manifest.tsv");
  if (!table) {
    const char* ci = std::getenv("CI");
    if (ci != nullptr && std::string_view(ci) == "true") FAIL() << "no test data in " << data;
    GTEST_SKIP() << "no test data in " << data << "; set LODESTREAM_TEST_DATA";
  }
  for (std::string line; std::getline(table, line);) {
    std::istringstream cells(line);
    std::string name;
    std::string skipped;
    std::getline(cells, name, '\t');
    std::getline(std::getline(cells, skipped, '\t'), skipped, '\t');
    Row row{data / name};
    cells >> row.count >> row.min[0] >> row.min[1] >> row.min[2];
    cells >> row.max[0] >> row.max[1] >> row.max[2];
    if (row.count > 0 && (name.ends_with(".las") || name.ends_with(".laz")))
      manifest.push_back(row);
  }
  ASSERT_FALSE(manifest.empty());
}

}  // namespace lodestream::formats::test
