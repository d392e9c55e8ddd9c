#include <algorithm>
#include <bit>
#include <random>

#include "formats/contents.hpp"

namespace lodestream::formats::test {
namespace {

using Clouds = TablesTest;

template <class... T>
std::string little(T... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

template <class... T>
std::string big(T... values) {
  const auto reversed = [](const std::string& bytes) {
    return std::string(bytes.rbegin(), bytes.rend());
  };
  return (reversed(little(values)) + ...);
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                bool fortran = false) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}  \n",
                                         descr, fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\1\0", 8) + little(static_cast<std::uint16_t>(header.size())) +
         header + data;
}

std::string ply(const std::string& format, const std::string& data,
                const std::string& count = "2") {
  return "ply\nformat " + format +
         " 1.0\ncomment two points\nelement camera 1\nproperty list uchar short k\n"
         "element vertex " +
         count + "\nproperty double x\nproperty float y\nproperty int16 z\nend_header\n" + data;
}

std::string pcd(const std::string& encoding, const std::string& data, std::uint64_t points = 2) {
  return fmt::format(
             "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z _ rgb\nSIZE 4 4 4 1 4\nTYPE F F F U U\n"
             "COUNT 1 1 1 4 1\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n",
             points, encoding) +
         data;
}

std::string compressed_pcd(const std::string& lzf, std::uint32_t points = 2) {
  return pcd("binary_compressed", little(static_cast<std::uint32_t>(lzf.size()), points * 16) + lzf,
             points);
}

/// The points (1, 2, 3) and (4, 5, 6) in each format, with the names to save them under.
std::vector<std::pair<std::string, std::string>> two_points() {
  using std::int16_t;
  return {
      {"c.npy", npy("'<f4'", "(2, 3)", little(1.F, 2.F, 3.F, 4.F, 5.F, 6.F))},
      {"fortran.npy", npy("'>i4'", "(2L, 3L)", big(1, 4, 2, 5, 3, 6), true)},
      {"records.npy", npy("[('', '|V1'), ('xyz', '<f8', (3,))]", "(2,)",
                          little('-', 1., 2., 3., '-', 4., 5., 6.))},
      {"ascii.ply", ply("ascii", "2 7 8\n1 2 3\n4 5 6")},
      {"little.ply", ply("binary_little_endian",
                         little('\1', int16_t{7}, 1., 2.F, int16_t{3}, 4., 5.F, int16_t{6}))},
      {"big.ply",
       ply("binary_big_endian", big('\1', int16_t{7}, 1., 2.F, int16_t{3}, 4., 5.F, int16_t{6}))},
      {"ascii.pcd", pcd("ascii", "1 2 3 66051\n4 5 6 66051")},
      {"binary.pcd", pcd("binary", little(1.F, 2.F, 3.F, 0, 0x010203, 4.F, 5.F, 6.F, 0, 0x010203))},
      // 28 literal bytes, and then a copy of 4 from 4 back.
      {"compressed.pcd",
       compressed_pcd(little('\33', 1.F, 4.F, 2.F, 5.F, 3.F, 6.F, 0x010203, '\x40', '\3'))},
  };
}

TEST_F(Clouds, EveryEncodingGivesTheSamePoints) {
  for (const auto& [name, bytes] : two_points()) {
    SCOPED_TRACE(name);
    const Contents cloud = read(name, bytes);
    EXPECT_THAT(cloud.triples(), ElementsAre(1, 2, 3, 4, 5, 6));
    if (name.ends_with(".pcd")) {
      EXPECT_THAT(cloud.triples("color"), ElementsAre(1, 2, 3, 1, 2, 3));
      EXPECT_EQ(cloud.schema.record_size, 15);
    }
  }
}

TEST_F(Clouds, EveryTruncationIsRefused) {
  for (const auto& [name, bytes] : two_points()) {
    // The last number of a text file is still a number when it is cut short.
    const std::size_t whole = name.starts_with("ascii") ? bytes.rfind(' ') + 2 : bytes.size();
    for (std::size_t size = 0; size < whole; ++size) {
      ASSERT_THAT(error(name, bytes.substr(0, size)), HasSubstr(name)) << size;
    }
  }
}

TEST_F(Clouds, DamageGivesPointsOrAnErrorThatNamesTheFile) {
  auto files = two_points();
  files.emplace_back("a.csv", "Title\nx;y;n;r;g;b\n1,5;2;\"a\nb\";1;2;3\n4;5;c;4;5;6\n");
  files.emplace_back("a.pts", "2\n1 2 3 4 5 6 7\n1 2 3 4 5 6 7\n");
  std::mt19937 random(1);
  for (const auto& [name, bytes] : files) {
    for (int round = 0; round < 150; ++round) {
      std::string damaged = bytes;
      for (int hit = 0; hit <= round % 3; ++hit) {
        damaged[random() % bytes.size()] =
            round % 2 == 0 ? static_cast<char>(random()) : bytes[random() % bytes.size()];
      }
      ASSERT_THAT(error(name, damaged), testing::AnyOf("", HasSubstr(name)));
    }
  }
}

TEST_F(Clouds, HeadersThatClaimTooMuchOrTooLittleAreRefused) {
  const std::string huge = "18446744073709551615";
  EXPECT_THAT(error("a.npy", npy("'<f8'", "(" + huge + ", 3)", little(1., 2., 3.))),
              HasSubstr("truncated"));
  EXPECT_THAT(error("a.npy", npy("'<f8'", "(1, " + huge + ")", little(1.))),
              HasSubstr("4096 columns"));
  EXPECT_THAT(error("a.npy", npy("'<f8'", "(1, 2)", little(1., 2., 3., 4.))),
              HasSubstr("room for 2"));
  EXPECT_THAT(error("a.npy", npy("'|O'", "(1, 3)", "pickle")), HasSubstr("Python objects"));
  EXPECT_THAT(error("a.ply", ply("ascii", "0\n1 2 3\n", huge)), HasSubstr("truncated"));
  EXPECT_THAT(error("a.ply", ply("ascii", "0\n1 2 3\n4 5 6\n", "1")),
              HasSubstr("line 13 is beyond"));
  EXPECT_THAT(error("a.ply", ply("ascii", "0\n1 2 3\n4 5 six\n")), HasSubstr("line 13, column z"));
  EXPECT_THAT(error("a.pcd", pcd("binary", "", 1ULL << 62)), HasSubstr("truncated"));
  EXPECT_THAT(error("a.pcd", compressed_pcd("\1ab", 200'000'000)),
              HasSubstr("cannot be the points"));
  EXPECT_THAT(error("a.pcd", compressed_pcd(little('\0', 'a', '\xE0', '\xFF', '\0'))),
              HasSubstr("damaged"));
  EXPECT_THAT(error("a.pcd", compressed_pcd(little('\0', 'a', '\xE0', '\x16', '\1'))),
              HasSubstr("damaged"));
}

TEST_F(Clouds, LargeCompressedFilesInflateToDiskAlike) {
  // Any bytes are valid fields, so random codes and their plain meaning make a test.
  constexpr std::uint32_t kPoints = 100'000;
  std::mt19937 random(2);
  std::string lzf;
  std::string plain;
  while (plain.size() < kPoints * 16) {
    const std::size_t left = (kPoints * 16) - plain.size();
    if (plain.empty() || left < 264 || random() % 4 != 0) {
      const std::size_t length = 1 + (random() % std::min<std::size_t>(32, left));
      lzf += static_cast<char>(length - 1);
      for (std::size_t at = 0; at < length; ++at)
        lzf += (plain += static_cast<char>(random() % 64)).back();
      continue;
    }
    const std::size_t length = 3 + (random() % 262);
    const std::size_t back =
        random() % std::min<std::size_t>(plain.size(), random() % 2 == 0 ? 8192 : 12);
    lzf += static_cast<char>((std::min<std::size_t>(length - 2, 7) << 5) | (back >> 8));
    if (length >= 9) lzf += static_cast<char>(length - 9);
    lzf += static_cast<char>(back);
    for (std::size_t at = 0; at < length; ++at) plain += plain[plain.size() - back - 1];
  }
  Numbers z;
  for (std::size_t at = 0; at < kPoints; ++at)
    z.push_back(get<float>(plain, ((2 * kPoints) + at) * 4));
  const std::string file = compressed_pcd(lzf, kPoints);
  EXPECT_TRUE(read("a.pcd", file).numbers("position", 2) == z);
  EXPECT_TRUE(read("a.pcd", file, {.scratch = folder, .memory = 16 << 20}).numbers("position", 2) ==
              z);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Clouds, StringsHalvesAndTimesOfNumPyAreRead) {
  const Contents cloud = read(
      "a.npy",
      npy("[('x', '<f2'), ('y', '>f2'), ('\xB5', '>U2'), ('s', '|S3'), ('t', '<M8[ms]')]", "(1,)",
          little(std::uint16_t{0x3E00}) + big(std::uint16_t{0xC000}, U'\u20AC', U'\0') +
              little('a', 'b', '\0', std::int64_t{5})));
  EXPECT_THAT(cloud.triples(), ElementsAre(1.5, -2, 0));
  EXPECT_EQ(cloud.schema.position().type, ScalarType::f32);
  EXPECT_THAT(cloud.texts("\u00B5"), ElementsAre("\u20AC"));
  EXPECT_THAT(cloud.texts("s"), ElementsAre("ab"));
  EXPECT_THAT(cloud.schema.dimensions, ElementsAre("t"));
  EXPECT_EQ(cloud.field("t").unit, "ms");
}

TEST_F(Clouds, MergedPositionsTakeATypeThatHoldsThemAll) {
  const Contents layer =
      read_all({save("a.npy", npy("'<f4'", "(1, 3)", little(0.1F, 0.F, 0.F))),
                save("b.npy", npy("'<i4'", "(1, 3)", little(16'777'217, 0, 0)))});
  EXPECT_THAT(layer.numbers("position"), ElementsAre(0.1F, 16'777'217));
}

}  // namespace
}  // namespace lodestream::formats::test
