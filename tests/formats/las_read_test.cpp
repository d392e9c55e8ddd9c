#include <algorithm>
#include <climits>
#include <cmath>

#include "formats/support.hpp"

namespace lodestream::formats::test {
namespace {

using LasRead = FormatsTest;
using LasRealFiles = RealFilesTest;
using Inputs = FormatsTest;

constexpr double kMetresPerDegree = 40'030'000.0 / 360;

void expect_every_bit_once(const Schema& schema) {
  std::vector<int> covered(8 * schema.record_size);
  for (const Field& field : schema.fields) {
    const std::size_t bits =
        field.bits != 0 ? field.bits : 8 * field.components * size_of(field.type);
    for (std::size_t bit = 0; bit < bits; ++bit) {
      ++covered.at((8 * field.offset) + field.first_bit + bit);
    }
  }
  EXPECT_EQ(covered, std::vector(covered.size(), 1));
}

TEST_F(LasRealFiles, HaveTheCountAndBoundsOfTheManifest) {
  Workers workers(2);
  for (const Row& row : manifest) {
    SCOPED_TRACE(row.path);
    const auto source = open_file(row.path);
    const Schema& schema = source->schema();
    expect_every_bit_once(schema);
    struct Seen {
      std::uint64_t count = 0;
      std::array<int, 3> min{INT_MAX, INT_MAX, INT_MAX};
      std::array<int, 3> max{INT_MIN, INT_MIN, INT_MIN};
    };
    std::vector<Seen> parts(source->part_count());
    workers.for_each(parts.size(), [&](std::size_t part, unsigned /*worker*/) {
      std::vector<std::byte> scratch(1 << 16);
      Seen seen;
      int* min = seen.min.data();
      int* max = seen.max.data();
      source->read(part, scratch, [&](std::span<const std::byte> records) {
        const std::byte* end = records.data() + records.size();
        for (const std::byte* at = records.data(); at != end; at += schema.record_size) {
          int position[3];
          std::memcpy(position, at, sizeof position);
          for (int axis = 0; axis < 3; ++axis) {
            if (position[axis] < min[axis]) min[axis] = position[axis];
            if (position[axis] > max[axis]) max[axis] = position[axis];
          }
        }
        seen.count += records.size() / schema.record_size;
      });
      parts[part] = seen;
    });

    std::uint64_t count = 0;
    for (const Seen& seen : parts) count += seen.count;
    EXPECT_EQ(count, row.count);
    EXPECT_EQ(source->count(), row.count);
    for (int axis = 0; axis < 3; ++axis) {
      int min = INT_MAX;
      int max = INT_MIN;
      for (const Seen& seen : parts) {
        min = std::min(min, seen.min.at(axis));
        max = std::max(max, seen.max.at(axis));
      }
      const double scale = schema.scale[axis];
      EXPECT_NEAR((min * scale) + schema.origin[axis], row.min.at(axis), scale / 4);
      EXPECT_NEAR((max * scale) + schema.origin[axis], row.max.at(axis), scale / 4);
    }
    EXPECT_EQ(schema.stretch != glm::dvec3(1), row.path.filename() == "las12_pf0_degrees.las");
  }
  EXPECT_THAT(listener.warnings, IsEmpty());
}

TEST_F(LasRealFiles, NameTheirCoordinateSystems) {
  EXPECT_EQ(open_file(points / "las12_pf0_degrees.las")->schema().crs, "EPSG:4326");
  EXPECT_EQ(open_file(points / "las10_pf0_one_point.las")->schema().crs, "EPSG:26915");
  EXPECT_THAT(open_file(points / "las14_pf6_two_crs.las")->schema().crs, HasSubstr("Nebraska"));
  EXPECT_EQ(open_file(points / "las11_pf1.las")->schema().crs, "");
}

TEST_F(LasRealFiles, TheOldestCompressionGivesThePointsOfItsUncompressedTwin) {
  const auto old = open_file(points / "old_laszip_1.2r0.laz");
  const auto twin = open_file(points / "las14_pf3_extrabytes.las");
  for (const Field& field : old->schema().fields) {
    EXPECT_EQ(column(*old, field.name), column(*twin, field.name)) << field.name;
  }
}

TEST_F(LasRead, RecordsComeRawAndFullyDescribedInEveryFormat) {
  for (int format = 0; format <= 10; ++format) {
    const TestLas las(format, 50, format % 3);
    const auto source = open_all({las});
    expect_every_bit_once(source->schema());
    EXPECT_TRUE(records_of(*source, 1) == las.records) << format;
    EXPECT_EQ(source->schema().find(field_names::kSourceFile), nullptr);
  }
}

TEST_F(LasRead, BitFieldsLieWhereTheSpecificationPutsThem) {
  const auto flags = [](int) { return std::array<std::uint8_t, 3>{0b1001'1010, 0b0110'0101, 200}; };
  const auto old = open_all({TestLas(0, 1).fill(14, flags)});
  EXPECT_EQ(column(*old, "return_number")[0], 2);
  EXPECT_EQ(column(*old, "number_of_returns")[0], 3);
  EXPECT_EQ(column(*old, "edge_of_flight_line")[0], 1);
  EXPECT_EQ(column(*old, "classification")[0], 5);
  EXPECT_EQ(column(*old, "withheld")[0], 0);
  EXPECT_EQ(column(*old, "scan_angle_rank")[0], -56);
  const auto extended = open_all({TestLas(6, 1).fill(14, flags)});
  EXPECT_EQ(column(*extended, "return_number")[0], 10);
  EXPECT_EQ(column(*extended, "number_of_returns")[0], 9);
  EXPECT_EQ(column(*extended, "withheld")[0], 1);
  EXPECT_EQ(column(*extended, "scanner_channel")[0], 2);
  EXPECT_EQ(column(*extended, "classification")[0], 200);
}

TEST_F(LasRead, ExtraBytesGetUniqueValidNames) {
  TestLas las(0, 3, 32);
  las.vlrs = {
      {"LASF_Spec", 4, descriptor("Intensity", 1) + descriptor("color", 23) + descriptor("", 1)},
      {"LASF_Spec", 4,
       descriptor("h\xF6he", 4, 8 | 16, {0.5}, {3}) + descriptor("blob", 0, 5) +
           descriptor("pair", 11, 8, {1, 2}) + descriptor(std::string(32, 'n'), 9) +
           descriptor("BLOB", 1) + descriptor("too long", 30)}};
  const Schema schema = open_all({las})->schema();
  expect_every_bit_once(schema);
  const std::vector<std::string> names = names_of(schema);
  EXPECT_EQ(std::vector(names.begin() + 13, names.end()),
            (std::vector<std::string>{"Intensity_2", "color_2", "extra_bytes", "h\uFFFDhe", "blob",
                                      "pair_0", "pair_1", std::string(32, 'n'), "BLOB_2",
                                      "extra_bytes_2"}));
  EXPECT_EQ(*schema.find("color_2"), (Field{"color_2", ScalarType::u16, 21, 3}));
  EXPECT_EQ(schema.fields[16], (Field{names[16], ScalarType::i16, 28, 1, 0, 0, 0.5, 3}));
  EXPECT_EQ(schema.find("pair_1")->scale, 2);
}

TEST_F(LasRead, ColourDepthIsDecidedByTheWholeFile) {
  const auto depth = [&](int format, std::size_t at, std::uint16_t usual, std::uint16_t last_blue) {
    TestLas las(format, 3000);
    las.fill(at, [&](int i) { return std::array{usual, usual, i == 2999 ? last_blue : usual}; });
    const auto source = open_all({las});
    records_of(*source);
    return source->color_depths().at(0);
  };
  EXPECT_EQ(depth(2, 20, 0, 0), 0);
  EXPECT_EQ(depth(3, 28, 0, 1), 8);
  EXPECT_EQ(depth(8, 30, 255, 255), 8);
  EXPECT_EQ(depth(7, 30, 255, 256), 16);
  EXPECT_EQ(depth(1, 20, 999, 999), 0);
}

TEST_F(LasRead, HeaderBoundsAreIgnored) {
  std::string bytes = TestLas(1).bytes();
  const Schema schema = open_file(save("a.las", bytes))->schema();
  put(bytes, kBoundsAt, std::array<double, 6>{NAN, INFINITY, -1, 1, 1e300, 0});
  EXPECT_EQ(open_file(save("b.las", bytes))->schema(), schema);
}

TEST_F(LasRead, ContentTellsLasFromLaz) {
  const TestLas las(3);
  EXPECT_TRUE(records_of(*open_file(save("A.LAS", compressed(las)))) == las.records);
  EXPECT_TRUE(records_of(*open_file(save("b.Laz", las.bytes()))) == las.records);
}

TEST_F(LasRead, AStreamedLazFileHasItsTableOffsetAtTheEnd) {
  const TestLas las(1);
  std::string bytes = compressed(las);
  const auto at = get<std::uint32_t>(bytes, kPointsOffsetAt);
  bytes += bytes.substr(at, 8);
  put<std::int64_t>(bytes, at, -1);
  EXPECT_TRUE(records_of(*open_file(save("a.laz", bytes))) == las.records);
}

TEST_F(LasRead, SamplesAreRepeatableRecordsFromAllOverTheFile) {
  TestLas las(0, 0);
  las.records.resize(200'000 * las.record_size);
  las.line({1, 0, 0});
  for (const std::string& bytes : {las.bytes(), compressed(las)}) {
    const auto source = open_file(save("a.las", bytes));
    const std::vector<std::byte> sample = source->sample(2000);
    EXPECT_TRUE(sample == source->sample(2000));
    std::array<int, 4> quarters{};
    for (std::size_t at = 0; at < sample.size(); at += las.record_size) {
      int x = 0;
      std::memcpy(&x, &sample[at], sizeof x);
      ++quarters.at(x / 50'000);
    }
    for (const int count : quarters) EXPECT_NEAR(count, 500, 20);
    EXPECT_EQ(source->sample(0).size(), las.record_size);
  }
  EXPECT_EQ(open_all({TestLas(0, 7)})->sample(2000).size(), 7 * las.record_size);
}

TEST_F(LasRead, DegreesAreStretchedToMetres) {
  TestLas las(0);
  las.scale = {1e-7, 1e-7, 1e-7};
  las.offset = {10, 60, 0};
  las.line({1000, 1000, 0});
  const auto stretch = [&](const std::vector<TestVlr>& vlrs) {
    las.vlrs = vlrs;
    return open_all({las})->schema().stretch;
  };
  const glm::dvec3 keyed = stretch({geotiff({{1024, 2}, {2048, 4326}})});
  EXPECT_NEAR(keyed.x, kMetresPerDegree / 2, 100);
  EXPECT_NEAR(keyed.y, kMetresPerDegree, 100);
  EXPECT_EQ(keyed.z, 1);
  EXPECT_EQ(stretch({wkt(R"(GEOGCRS["a [b",CS[ellipsoidal,2]])")}), keyed);
  EXPECT_EQ(stretch({wkt(R"(COMPD_CS["c", GEOGCS["g"], VERT_CS["v", UNIT["foot",0.3048]]])")}),
            glm::dvec3(keyed.x, keyed.y, 0.3048));
  EXPECT_EQ(stretch({wkt(R"(PROJCS["p",GEOGCS["g"]])")}), glm::dvec3(1));
  las.offset = {500'000, 4'000'000, 0};
  EXPECT_EQ(stretch({geotiff({{2048, 4326}})}), glm::dvec3(1));
}

TEST_F(LasRead, WithoutACoordinateSystemOnlyPlainDegreesAreStretched) {
  const auto stretched = [&](std::array<double, 3> scale, std::array<double, 3> offset,
                             std::array<int, 3> step) {
    TestLas las(0);
    las.scale = scale;
    las.offset = offset;
    return open_all({las.line(step)})->schema().stretch != glm::dvec3(1);
  };
  EXPECT_TRUE(stretched({1e-7, 1e-7, 0.01}, {-94, 31, 0}, {1000, 1000, 0}));
  EXPECT_TRUE(stretched({1e-7, 1e-7, 1e-7}, {-94, 31, 0}, {1000, 1000, 4'000'000}));
  EXPECT_FALSE(stretched({1e-7, 1e-7, 1e-7}, {3, 4, 0}, {1000, 1000, 3000})) << "a statuette";
  EXPECT_FALSE(stretched({1e-7, 1e-7, 1e-7}, {0, 0, 0}, {100, 100, 100'000})) << "a needle";
  EXPECT_FALSE(stretched({1e-3, 1e-3, 1e-3}, {50, 50, 0}, {1, 1, 1000})) << "a mast";

  TestLas wall(0, 20'000);
  wall.scale = {1e-6, 1e-6, 1e-6};
  wall.offset = {30, 40, 0};
  wall.fill(
      0, [](int i) { return std::array{(i / 2000 * 100'000) + (i % 7), i % 5, i % 2000 * 1000}; });
  EXPECT_EQ(open_file(save("wall.laz", compressed(wall)))->schema().stretch, glm::dvec3(1));
}

TEST_F(Inputs, AFolderGivesItsFilesOnceInNaturalOrder) {
  for (const char* name :
       {"t10.las", "t9.LAZ", "t08.laz", "sub/a.las", "notes.txt", "._t9.las", ".trash/b.las"}) {
    save(name, "");
  }
  fs::create_symlink(folder / "t10.las", folder / "z.las");
  std::vector<std::string> found;
  for (const fs::path& path : list_inputs(std::vector{folder, folder / "sub/../t9.LAZ"})) {
    found.push_back(path.lexically_relative(folder));
  }
  EXPECT_EQ(found, (std::vector<std::string>{"sub/a.las", "t08.laz", "t9.LAZ", "t10.las"}));
}

TEST_F(Inputs, MissingAndUnknownOnesAreNamed) {
  const fs::path notes = save("notes.doc", "text");
  EXPECT_THAT(error_of([&] { std::ignore = list_inputs(std::vector{folder / "gone.las"}); }),
              HasSubstr("gone.las: cannot open"));
  EXPECT_THAT(error_of([&] { std::ignore = list_inputs(std::vector{folder}); }),
              HasSubstr("no file in this folder ends in .las"));
  EXPECT_THAT(error_of([&] { open_file(notes); }), HasSubstr("notes.doc: not a known kind"));
  EXPECT_THROW(require_writable_format(notes), UsageError);
  EXPECT_NO_THROW(require_writable_format("out.LAZ"));
}

}  // namespace
}  // namespace lodestream::formats::test
