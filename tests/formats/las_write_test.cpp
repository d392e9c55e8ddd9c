#include <sys/resource.h>

#include <csignal>

#include "formats/support.hpp"

namespace lodestream::formats::test {
namespace {

using LasWrite = FormatsTest;
using LasRewrittenRealFiles = RealFilesTest;

TEST_F(LasWrite, RandomBitsSurviveInEveryFormat) {
  for (int format = 0; format <= 10; ++format) {
    for (const TestLas& las : {TestLas(format, 1), TestLas(format, 1000, 5)}) {
      const auto source = open_all({las});
      for (const char* name : {"out.las", "out.laz"}) {
        const auto again = open_file(write_to(name, *source));
        EXPECT_EQ(again->schema(), source->schema());
        EXPECT_TRUE(records_of(*again) == las.records) << format << ' ' << name;
      }
    }
  }
}

TEST_F(LasWrite, ManyChunksGiveOneFileOnAnyNumberOfThreads) {
  TestLas las(0, 0);
  las.records.resize(150'001 * las.record_size);
  const auto source = open_all({las.line({1, -2, 3})});
  for (const char* name : {"out.las", "out.laz"}) {
    const std::string alone = content_of(write_to(name, *source, 1));
    EXPECT_TRUE(content_of(write_to(name, *source, 3)) == alone);
    EXPECT_TRUE(records_of(*open_file(folder / name)) == las.records);
    EXPECT_EQ(listener.finished_stage, "Writing");
  }
}

TEST_F(LasWrite, CountsAndBoundsAreMeasuredAfresh) {
  for (const int format : {1, 6}) {
    TestLas las(format, 101);
    las.offset = {5, 0, 0};
    las.line({1, -2, 0}).fill(14, [](int i) { return static_cast<std::uint8_t>(i < 30 ? 1 : 2); });
    const std::string out = content_of(write_to("out.las", *open_all({las})));
    EXPECT_EQ((get<std::array<double, 6>>(out, kBoundsAt)),
              (std::array<double, 6>{6, 5, 0, -2, 0, 0}));
    EXPECT_EQ((get<std::array<std::uint64_t, 4>>(out, kCountAt)),
              (std::array<std::uint64_t, 4>{101, 30, 71, 0}));
    const auto legacy = format == 1 ? std::array{101, 30, 71} : std::array{0, 0, 0};
    EXPECT_EQ((get<std::array<int, 3>>(out, kLegacyCountAt)), legacy);
  }
}

TEST_F(LasWrite, OtherRecordsAreKeptButNotThoseAboutTheOrderOfPoints) {
  TestLas kept(9);
  kept.vlrs = {{"mine", 7, "before"}};
  kept.evlrs = {{"LASF_Spec", 65535, "samples"}, {"mine", 8, std::string(70'000, 'e')}};
  TestLas las = kept;
  las.vlrs.push_back({"copc", 1, "info"});
  las.evlrs.push_back({"copc", 1000, "hierarchy"});
  las.evlrs.push_back({"LAStools", 30, "index"});
  const std::string out =
      content_of(write_to("out.las", *open_file(save("a.laz", compressed(las)))));
  const std::string expected = kept.bytes();
  EXPECT_EQ(out.substr(0, kLegacyCountAt), expected.substr(0, kLegacyCountAt));
  EXPECT_EQ(out.substr(227, 28), expected.substr(227, 28));
  EXPECT_TRUE(out.substr(375) == expected.substr(375));
}

TEST_F(LasWrite, WaveformsOverTheLimitAreLeftOutWithAWarning) {
  TestLas las(4);
  las.minor = 3;
  las.evlrs = {{"LASF_Spec", 65535, ""}};
  std::string bytes = las.bytes();
  const std::uint64_t length = 65 << 20;
  put(bytes, bytes.size() - 40, length);
  const fs::path path = save("a.las", bytes);
  fs::resize_file(path, bytes.size() + length);
  const std::string out = content_of(write_to("out.las", *open_file(path)));
  EXPECT_THAT(listener.warnings, ElementsAre(HasSubstr("64 MiB")));
  EXPECT_TRUE(out.substr(235) == las.records);
  EXPECT_EQ(get<std::uint16_t>(out, 6), 0);
  EXPECT_EQ(get<std::uint64_t>(out, 227), 0);
}

TEST_F(LasWrite, StopsWhenCancelled) {
  const auto source = open_all({TestLas(0)});
  listener.stop = true;
  EXPECT_THROW(write_to("out.laz", *source), Cancelled);
}

TEST_F(LasWrite, AFullDiskIsAnError) {
  const auto source = open_all({TestLas(3, 1000)});
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  const std::array errors{error_of([&] { write_to("out.las", *source); }),
                          error_of([&] { write_to("out.laz", *source); })};
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(errors, Each(HasSubstr("free some space")));
}

TEST_F(LasRewrittenRealFiles, KeepEveryRecordAndTheirHeader) {
  for (const Row& row : manifest) {
    if (row.count > 400'000) continue;
    const auto source = open_file(row.path);
    const auto again = open_file(write_to("out.laz", *source));
    EXPECT_EQ(again->schema(), source->schema());
    EXPECT_TRUE(records_of(*again) == records_of(*source)) << row.path;
    const auto before = source->header().bytes;
    const auto after = again->header().bytes;
    const auto block = get<std::uint16_t>(content_of(row.path), 94);
    EXPECT_TRUE(
        std::equal(before.begin() + block, before.end(), after.begin() + block, after.end()));
  }
}

}  // namespace
}  // namespace lodestream::formats::test
