#include <cmath>
#include <cstdlib>
#include <random>

#include "formats/support.hpp"

namespace lodestream::formats::test {
namespace {

using LasBadInput = FormatsTest;
using LasDamagedRealFiles = RealFilesTest;

template <class T>
std::string with(std::string bytes, std::size_t offset, T value) {
  put(bytes, offset, value);
  return bytes;
}

std::string with_count(const std::string& bytes, std::uint64_t count) {
  return with(with<std::uint32_t>(bytes, kLegacyCountAt, 0), kCountAt, count);
}

/// Overwrites a few bytes at one place, which is in the header half of the time.
std::string corrupted(std::string bytes, std::mt19937& random) {
  const std::size_t reach =
      random() % 2 == 0 ? get<std::uint32_t>(bytes, kPointsOffsetAt) + 150 : bytes.size();
  const std::size_t at = random() % std::min(reach, bytes.size());
  const std::size_t end = std::min(bytes.size(), at + (std::size_t{1} << (random() % 6)));
  const auto kind = random() % 4;
  for (std::size_t index = at; index < end; ++index) {
    bytes[index] = static_cast<char>(kind < 2 ? -kind : random());
  }
  return bytes;
}

/// LODESTREAM_FUZZ_ROUNDS asks for a longer search.
int rounds(int usual) {
  const char* asked = std::getenv("LODESTREAM_FUZZ_ROUNDS");
  return asked != nullptr ? std::stoi(asked) : usual;
}

TEST_F(LasBadInput, ForeignAndEmptyFilesAreCalledSo) {
  EXPECT_THAT(refusal(""), HasSubstr("bad.laz: the file is empty"));
  EXPECT_THAT(refusal("ply\n" + std::string(999, ' ')), HasSubstr("bad.laz: not a LAS or LAZ"));
  EXPECT_THAT(refusal(TestLas(3, 0).bytes()), HasSubstr("holds no points"));
}

TEST_F(LasBadInput, AFileCutAnywhereIsRefusedAtOnce) {
  for (const int format : {1, 7}) {
    TestLas las(format, 5);
    las.vlrs = {wkt("LOCAL_CS[\"a\"]")};
    if (format == 7) las.evlrs = {{"mine", 1, "data"}};
    for (const std::string& whole : {las.bytes(), compressed(las)}) {
      for (std::size_t size = 4; size < whole.size(); ++size) {
        const fs::path path = save("cut.las", whole.substr(0, size));
        ASSERT_THAT(error_of([&] { open_file(path); }), HasSubstr("truncated")) << size;
      }
    }
  }
}

TEST_F(LasBadInput, AFileThatShrinksAfterOpeningIsAnError) {
  const TestLas las(1);
  for (const std::string& whole : {las.bytes(), compressed(las), compressed(TestLas(6))}) {
    const fs::path path = save("a.las", whole);
    const auto source = open_file(path);
    fs::resize_file(path, whole.size() / 2);
    EXPECT_THAT(error_of([&] { records_of(*source); }), HasSubstr("truncated"));
  }
}

TEST_F(LasBadInput, AbsurdHeadersAreRefused) {
  const std::string good = TestLas(1).bytes();
  EXPECT_EQ(refusal(good), "");
  EXPECT_THAT(refusal(with<char>(good, 24, 2)), HasSubstr("LAS 2.4 is not supported"));
  EXPECT_THAT(refusal(with<std::uint16_t>(good, 94, 100)), HasSubstr("too short"));
  EXPECT_THAT(refusal(with(good, kPointsOffsetAt, 10U)), HasSubstr("start inside"));
  EXPECT_THAT(refusal(with(good, kPointsOffsetAt, ~0U)), HasSubstr("truncated"));
  EXPECT_THAT(refusal(with(good, 100, ~0U)), HasSubstr("run into the points"));
  EXPECT_THAT(refusal(with<char>(good, kFormatAt, 11)), HasSubstr("no point format 11"));
  EXPECT_THAT(refusal(with<std::uint8_t>(good, kFormatAt, 129)), HasSubstr("compressed"));
  EXPECT_THAT(refusal(with<std::uint16_t>(good, kRecordSizeAt, 0)), HasSubstr("too few"));
  EXPECT_THAT(refusal(with<std::uint16_t>(good, kRecordSizeAt, 9999)), HasSubstr("limit of 1024"));
  EXPECT_THAT(refusal(with(good, 243, ~0U)), HasSubstr("extended record"));
  for (const double scale : std::array<double, 4>{0, NAN, INFINITY, -0.01}) {
    EXPECT_THAT(refusal(with(good, kScaleAt + 8, scale)), HasSubstr("the y scale is"));
  }
  EXPECT_THAT(refusal(with<double>(good, kOffsetAt, NAN)), HasSubstr("the x offset is nan"));
}

TEST_F(LasBadInput, AWrongCountNeverLosesOrInventsPoints) {
  for (const int format : {1, 4, 6}) {
    const TestLas las(format, 100);
    for (const std::string& whole : {las.bytes(), compressed(las)}) {
      EXPECT_EQ(refusal(with_count(whole, 100)), "");
      for (const std::uint64_t count : {0ULL, 1ULL, 99ULL, 101ULL, 50'100ULL, ~0ULL}) {
        EXPECT_THAT(refusal(with_count(whole, count)), HasSubstr(" points")) << count;
      }
    }
  }
}

TEST_F(LasBadInput, ZerosUpToAWholeBlockAreNotPoints) {
  std::string bytes = TestLas(0).bytes();
  bytes.resize(4096);
  EXPECT_EQ(open_file(save("a.las", bytes))->count(), 100);
}

TEST_F(LasBadInput, ABadChunkTableIsRefused) {
  const std::string good = compressed(TestLas(3));
  const std::uint64_t at = get<std::uint32_t>(good, kPointsOffsetAt);
  const auto table = get<std::uint64_t>(good, at);
  for (const std::string& bad :
       {with(good, at, at), with(good, at, 0LL), with(good, at, -1LL), with(good, at, table - 9),
        with(good, table, 1), with(good, table + 4, 0), with(good, table + 4, -1),
        with(good, table + 8, -1), with(good, table + 8, 12345)}) {
    EXPECT_THAT(refusal(bad), HasSubstr("bad.laz: the LAZ file is damaged"));
  }
}

TEST_F(LasBadInput, ADamagedChunkIsNamedAndNothingIsPrinted) {
  testing::internal::CaptureStderr();
  for (const int format : {3, 5, 7}) {
    std::string bytes = compressed(TestLas(format, 2000).line({3, 2, 1}));
    const std::size_t chunk = get<std::uint32_t>(bytes, kPointsOffsetAt) + 8;
    bytes.replace(chunk + 200, 100, 100, 'x');
    EXPECT_THAT(refusal(bytes), HasSubstr("chunk at byte " + std::to_string(chunk))) << format;
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(LasBadInput, CorruptionGivesPointsOrAnErrorThatNamesTheFile) {
  std::mt19937 random(1);
  for (int format = 0; format <= 10; ++format) {
    TestLas las(format, 20, 3);
    las.vlrs = {{"LASF_Spec", 4, descriptor("a", 3, 8, {2})}, geotiff({{2048, 4326}})};
    las.evlrs = {{"LASF_Spec", 65535, "waves"}, wkt(R"(COMPD_CS["",GEOGCS["",ID["EPSG",1]]])")};
    for (const std::string& whole : {las.bytes(), compressed(las)}) {
      for (int round = 0; round < rounds(15); ++round) {
        const std::string error = refusal(corrupted(whole, random));
        EXPECT_TRUE(error.empty() || error.starts_with((folder / "bad.laz: ").string())) << error;
      }
    }
  }
}

TEST_F(LasDamagedRealFiles, GivePointsOrAnErrorThatNamesTheFile) {
  std::mt19937 random(2);
  for (const Row& row : manifest) {
    if (row.count > 2000) continue;
    const std::string whole = content_of(row.path);
    for (int round = 0; round < rounds(15); ++round) {
      const std::string error = refusal(corrupted(whole, random));
      EXPECT_TRUE(error.empty() || error.starts_with((folder / "bad.laz: ").string())) << error;
    }
  }
}

TEST_F(LasDamagedRealFiles, AreRefusedWhenCutShort) {
  std::mt19937 random(3);
  for (const Row& row : manifest) {
    if (row.count > 400'000) continue;
    const std::string whole = content_of(row.path);
    for (const std::size_t size :
         {whole.size() - 1, whole.size() / 2, 4 + (random() % (whole.size() - 4))}) {
      EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr("truncated")) << row.path << size;
    }
  }
}

}  // namespace
}  // namespace lodestream::formats::test
