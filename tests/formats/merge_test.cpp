#include <algorithm>
#include <climits>
#include <random>

#include "formats/support.hpp"

namespace lodestream::formats::test {
namespace {

class Merge : public FormatsTest {
 protected:
  /// `values` of each of the `count` files of `open_all` on its own, one file after the other.
  std::vector<double> apart(std::size_t count,
                            const std::function<std::vector<double>(const RecordSource&)>& values) {
    std::vector<double> all;
    for (std::size_t index = 0; index < count; ++index) {
      const auto more = values(*open_file(folder / (std::to_string(index) + ".las")));
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }

  /// The furthest that a coordinate of `merged` is from where its own file has it.
  double drift(const RecordSource& merged, std::size_t count) {
    double worst = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto expected = apart(count, [&](const auto& file) { return coordinates(file, axis); });
      const auto found = coordinates(merged, axis);
      EXPECT_EQ(found.size(), expected.size());
      for (std::size_t index = 0; index < found.size(); ++index) {
        worst = std::max(worst, std::abs(found[index] - expected.at(index)));
      }
    }
    return worst;
  }

  /// Each field of each file is in `merged`, which has zeros for the files that lack it.
  void expect_all_attributes(const RecordSource& merged, std::size_t count) {
    std::size_t first = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const auto file = open_file(folder / (std::to_string(index) + ".las"));
      for (const Field& field : file->schema().fields)
        EXPECT_TRUE(merged.schema().find(field.name));
      for (const Field& field : merged.schema().fields) {
        if (field.name == "position" || field.name == "source_file") continue;
        const int last = static_cast<int>(field.components) - 1;
        const auto all = column(merged, field.name, last);
        const auto own = std::span(all).subspan(first, file->count());
        const auto expected = file->schema().find(field.name) != nullptr
                                  ? column(*file, field.name, last)
                                  : std::vector<double>(own.size());
        EXPECT_TRUE(std::ranges::equal(own, expected)) << field.name << " of file " << index;
      }
      first += file->count();
    }
  }
};

TestLas tile(std::array<double, 3> scale, std::array<double, 3> offset) {
  TestLas las(1, 20);
  las.scale = scale;
  las.offset = offset;
  return las.line({1001, -77, 3});
}

TEST_F(Merge, LikeFilesKeepTheirRecordsAndGainASourceFile) {
  const std::vector files{TestLas(3, 2), TestLas(3, 0), TestLas(3, 3)};
  const auto merged = open_all(files);
  EXPECT_EQ(merged->schema().position().type, ScalarType::i32);
  EXPECT_EQ(column(*merged, "source_file"), (std::vector<double>{0, 0, 2, 2, 2}));
  EXPECT_EQ(merged->color_depths(), (std::vector<std::uint8_t>{16, 0, 16}));
  EXPECT_THAT(listener.warnings, ElementsAre(HasSubstr("1.las: the file is empty")));
  EXPECT_TRUE(records_of(*merged, 1) == records_of(*merged));
  EXPECT_EQ(merged->sample(100).size(), 5 * 38);
  EXPECT_TRUE(records_of(*open_file(write_to("out.las", *merged))) ==
              files[0].records + files[2].records);
}

TEST_F(Merge, OnlyEmptyFilesAreAnError) {
  EXPECT_THAT(error_of([&] { open_all({TestLas(0, 0), TestLas(1, 0)}); }),
              HasSubstr("0.las and 1 more are empty"));
}

TEST_F(Merge, AnyTwoPointFormatsLoseNothingEvenWhenExported) {
  for (int first = 0; first <= 10; ++first) {
    for (int second = first % 2; second < first; second += 3) {
      SCOPED_TRACE(std::to_string(first) + " and " + std::to_string(second));
      TestLas old(second, 3);
      old.minor = second < 4 ? 2 : 4;
      const auto merged = open_all({old, TestLas(first, 4)});
      expect_all_attributes(*merged, 2);
      expect_all_attributes(*open_file(write_to("out.las", *merged)), 2);
    }
  }
}

TEST_F(Merge, ExportUsesTheStandardFormatThatHoldsAll) {
  const auto format = [&](int first, int second) {
    const auto merged = open_all({TestLas(first, 1), TestLas(second, 1)});
    return get<std::uint8_t>(content_of(write_to("out.las", *merged)), kFormatAt);
  };
  EXPECT_EQ(format(1, 2), 3);
  EXPECT_EQ(format(2, 4), 5);
  EXPECT_EQ(format(3, 6), 7);
  EXPECT_EQ(format(8, 9), 10);
}

TEST_F(Merge, ExtraBytesJoinByNameAndStayApartWhereTypesDiffer) {
  TestLas a(0, 4, 3 + 300);
  TestLas b(0, 4, 8);
  a.vlrs = {{"LASF_Spec", 4, descriptor("range", 3, 8, {0.1}) + descriptor("a", 1)}};
  b.vlrs = {{"LASF_Spec", 4, descriptor("b", 23) + descriptor("range", 3, 8, {0.1})}};
  expect_all_attributes(*open_all({a, b}), 2);
  const auto exported = open_file(write_to("out.laz", *open_all({a, b})));
  EXPECT_EQ(exported->schema().record_size, 20 + 3 + 300 + 6);
  EXPECT_EQ(exported->schema().find("range")->scale, 0.1);
  EXPECT_EQ(column(*exported, "b", 2), column(*open_all({a, b}), "b", 2));

  b.vlrs = {{"LASF_Spec", 4, descriptor("range", 10)}};
  const auto clashing = open_all({a, b});
  EXPECT_EQ(clashing->schema().find("range")->type, ScalarType::u16);
  EXPECT_EQ(clashing->schema().find("range_2")->type, ScalarType::f64);
}

TEST_F(Merge, ScalesAndOffsetsMeetOnTheCoarsestExactGrid) {
  const auto merged = open_all({tile({0.01, 0.01, 0.003}, {635'000, 4'850'000.25, 0}),
                                tile({0.01, 0.001, 0.002}, {637'291.37, 4'851'000.0005, -7})});
  EXPECT_EQ(merged->schema().position().type, ScalarType::i64);
  EXPECT_DOUBLE_EQ(merged->schema().scale.x, 0.01);
  EXPECT_DOUBLE_EQ(merged->schema().scale.y, 0.0005);
  EXPECT_DOUBLE_EQ(merged->schema().scale.z, 0.001);
  EXPECT_LT(drift(*merged, 2), 2e-9);
  const auto exported = open_file(write_to("out.las", *merged));
  EXPECT_EQ(exported->schema().scale, merged->schema().scale);
  EXPECT_LT(drift(*exported, 2), 2e-9);
  EXPECT_THAT(listener.warnings, IsEmpty());
}

TEST_F(Merge, ArbitraryGridsMergeToThePrecisionOfDoubles) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> any(1, 2);
  for (int round = 0; round < 10; ++round) {
    const auto any_tile = [&] {
      return tile({0.01, 0.001 * any(random), 1e-6 * any(random)},
                  {4e6 + (1000 * any(random)), -any(random), 100 * any(random)});
    };
    const std::vector files{any_tile(), any_tile(), any_tile()};
    listener.warnings.clear();
    const auto merged = open_all(files);
    EXPECT_LT(drift(*merged, 3), 3e-9);
    EXPECT_LT(drift(*open_file(write_to("out.las", *merged)), 3), 1e-6);
    EXPECT_THAT(listener.warnings, ElementsAre(HasSubstr("move by up to")));
  }
}

TEST_F(Merge, PointsAtTheEndsOfTheirRangeDoNotOverflow) {
  TestLas low = tile({1, 1, 1}, {0, 0, 0});
  TestLas high = tile({1, 1, 1}, {10, 0, 0});
  high.line({-1, 0, 0}, {INT_MAX, 0, 0});
  EXPECT_EQ(drift(*open_file(write_to("out.las", *open_all({low, high}))), 2), 0);

  const auto merged = open_all({low.line({1, 0, 0}, {INT_MIN + 10, 0, 0}), high});
  EXPECT_EQ(drift(*open_file(write_to("out.las", *merged)), 2), 0);

  const auto too_wide = open_all({low.line({1, 0, 0}, {INT_MIN, 0, 0}), high});
  EXPECT_EQ(drift(*too_wide, 2), 0);
  EXPECT_THAT(error_of([&] { write_to("out.las", *too_wide); }), HasSubstr("too far for LAS"));
  EXPECT_THAT(error_of([&] { open_all({low, tile({1, 1, 1}, {0, 1e30, 0})}); }),
              HasSubstr("y scales or offsets too far apart"));
}

TEST_F(Merge, ColourDepthStaysWithEachFileAndIsEvenedOutOnExport) {
  const auto grey = [](std::uint16_t level) {
    return TestLas(2, 1).fill(20, [=](int) { return std::array{level, level, level}; });
  };
  const auto merged = open_all({grey(200), grey(300), TestLas(0, 1)});
  EXPECT_EQ(column(*merged, "color"), (std::vector<double>{200, 300, 0}));
  EXPECT_EQ(merged->color_depths(), (std::vector<std::uint8_t>{8, 16, 0}));
  EXPECT_EQ(column(*open_file(write_to("out.las", *merged)), "color", 2),
            (std::vector<double>{200 * 256, 300, 0}));
  EXPECT_THAT(listener.warnings, ElementsAre(HasSubstr("multiplied by 256")));
}

TEST_F(Merge, CoordinateSystemsMustAgreeHoweverTheyAreSpelt) {
  const auto merging = [&](const std::vector<TestVlr>& systems) {
    std::vector<TestLas> files(systems.size(), TestLas(0, 1));
    for (std::size_t index = 0; index < files.size(); ++index) files[index].vlrs = {systems[index]};
    return error_of([&] { open_all(files); });
  };
  const TestVlr keys = geotiff({{3072, 32632}});
  const std::string one =
      R"(PROJCS["a",GEOGCS["g",AUTHORITY["EPSG","4326"]],AUTHORITY["EPSG","32632"]])";
  const auto over = [&](const std::string& code) {
    return wkt("COMPD_CS[\"c\"," + one + R"(,VERT_CS["v",ID["EPSG",)" + code + "]]]");
  };
  EXPECT_EQ(merging({keys, wkt(one), wkt(R"(PROJCRS["b", ID["EPSG", 32632]])"), over("5703")}), "");
  EXPECT_EQ(merging({wkt("LOCAL_CS[\"a\",\n UNIT[\"m\",1]]"), wkt(R"(LOCAL_CS["a",UNIT["m",1]])")}),
            "");
  EXPECT_THAT(listener.warnings, IsEmpty());
  EXPECT_THAT(merging({keys, geotiff({{3072, 32633}})}),
              AllOf(HasSubstr("0.las and "), HasSubstr("1.las are in different")));
  EXPECT_THAT(merging({wkt(one), geotiff({{2048, 4326}})}), HasSubstr("different"));
  EXPECT_THAT(merging({keys, over("5703"), over("5773")}), HasSubstr("2.las are in different"));
  EXPECT_EQ(merging({{"mine", 1, ""}, keys}), "");
  EXPECT_THAT(listener.warnings, ElementsAre(HasSubstr("0.las names no coordinate system")));
}

TEST_F(Merge, ManyFilesHoldNoDescriptorsAndAreSampledAllOver) {
  const auto descriptors = [] { return std::distance(fs::directory_iterator("/dev/fd"), {}); };
  const auto before = descriptors();
  const auto merged = open_all(std::vector(300, TestLas(0, 10)));
  EXPECT_EQ(column(*merged, "source_file").back(), 299);
  EXPECT_EQ(descriptors(), before);
  const std::vector<std::byte> sample = merged->sample(30);
  const std::string records(reinterpret_cast<const char*>(sample.data()), sample.size());
  ASSERT_EQ(records.size(), 30 * 24);
  for (int index = 0; index < 30; ++index)
    EXPECT_EQ(get<int>(records, (index * 24) + 20) / 10, index);
}

}  // namespace
}  // namespace lodestream::formats::test
