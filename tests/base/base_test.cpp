#include <gmock/gmock.h>

#include <atomic>
#include <fstream>

#include "base/bytes.hpp"
#include "base/staging.hpp"
#include "base/workers.hpp"
#include "lodestream/error.hpp"
#include "support/temporary_folder.hpp"

namespace lodestream {
namespace {

namespace fs = std::filesystem;

TEST(Sizes, DecimalAndBinaryUnitsDiffer) {
  EXPECT_EQ(parse_bytes("4096"), 4096);
  EXPECT_EQ(parse_bytes("2GB"), 2'000'000'000);
  EXPECT_EQ(parse_bytes("512MiB"), 512 * 1024 * 1024);
  EXPECT_EQ(parse_bytes("1.5 gib"), 1536 * 1024 * 1024);
  EXPECT_EQ(parse_bytes("64k"), 65536);
}

TEST(Sizes, AnythingElseIsAUsageError) {
  for (const char* text : {"", "MiB", "0", "-1GB", "12 parsecs", "1e30", "nan", "5iB", "1,5GB"}) {
    EXPECT_THROW(std::ignore = parse_bytes(text), UsageError) << text;
  }
}

TEST(Sizes, APrintedSizeIsEnoughAndLittleMore) {
  for (std::uint64_t bytes = 1; bytes < std::uint64_t{1} << 45; bytes = bytes * 7 / 4 + 1) {
    const std::uint64_t printed = parse_bytes(format_bytes(bytes));
    EXPECT_GE(printed, bytes);
    EXPECT_LE(printed, bytes + std::max<std::uint64_t>(bytes / 15, 1023));
  }
  EXPECT_EQ(format_bytes(3584 << 10), "3.5MiB");
  EXPECT_EQ(format_bytes(std::uint64_t{2048} << 20), "2GiB");
}

TEST(Workers, RunEachTaskOnceAndNeverShareAWorker) {
  Workers workers(4);
  std::vector<int> runs(1000);
  std::vector<int> by_worker(workers.count());
  workers.for_each(runs.size(), [&](std::size_t task, unsigned worker) {
    ++runs[task];
    ++by_worker[worker];
  });
  EXPECT_THAT(runs, ::testing::Each(1));
  EXPECT_EQ(by_worker[0] + by_worker[1] + by_worker[2] + by_worker[3], 1000);
}

TEST(Workers, RethrowTheEarliestFailure) {
  Workers workers(4);
  const auto run = [&] {
    workers.for_each(1000, [](std::size_t task, unsigned) {
      if (task >= 17) throw Error(std::to_string(task));
    });
  };
  EXPECT_THAT(run, ::testing::ThrowsMessage<Error>(::testing::StrEq("17")));
}

TEST(Staging, DoesNotReplaceWhatAppearedMeanwhile) {
  const testing::TemporaryFolder folder;
  {
    const Staging staging(folder / "out");
    std::ofstream(staging.folder() / "made") << "ours";
    std::ofstream(folder / "out") << "theirs";
    EXPECT_THROW(staging.publish(staging.folder() / "made", folder / "out", false), Error);
  }
  EXPECT_EQ(File::open(folder / "out").read_text(99), "theirs");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Staging, LeavesAnotherThatIsInUseAlone) {
  const testing::TemporaryFolder folder;
  const Staging first(folder / "a");
  const Staging second(folder / "b");
  EXPECT_TRUE(fs::exists(first.folder()));
}

}  // namespace
}  // namespace lodestream
