#include "zarr/storage.hpp"

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "lodestream/error.hpp"
#include "support/temporary_folder.hpp"
#include "zarr/storage/url.hpp"

namespace lodestream::zarr {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;
using ::testing::ThrowsMessage;

TEST(Storage, NoKeyLeadsOutOfTheRoot) {
  const testing::TemporaryFolder folder;
  std::filesystem::create_directories(folder / "root/a");
  File::create(folder / "root/a/b").write_text("inside");
  File::create(folder / "secret").write_text("outside");
  const auto storage = open_storage(folder / "root");
  EXPECT_EQ(storage->read_whole("a/b", 6), "inside");
  EXPECT_EQ(storage->read_whole("a/c", 6), std::nullopt);
  EXPECT_THAT(storage->list("a"), Optional(ElementsAre("b")));
  for (const std::string& key :
       std::vector<std::string>{"../secret", "a/../../secret", (folder / "secret").string(), "a//b",
                                "..\\secret", "./a/b", "", std::string("a/b\0c", 5)}) {
    EXPECT_THAT([&] { std::ignore = storage->read_whole(key, 99); },
                ThrowsMessage<Error>(HasSubstr("not a path inside the store")));
  }
}

TEST(Storage, NoFileStaysOpenOnceNobodyAsksForThat) {
  const testing::TemporaryFolder folder;
  std::filesystem::create_directories(folder / "root");
  File::create(folder / "root/a").write_text("1");
  File::create(folder / "secret").write_text("2");
  std::filesystem::create_symlink("../secret", folder / "root/link");
  const auto storage = open_storage(folder / "root");
  std::byte letter{};
  {
    const auto open_files = storage->keep_open();
    EXPECT_TRUE(storage->read_if_present("a", 0, {&letter, 1}));
    EXPECT_TRUE(storage->read_if_present("a", -1, {&letter, 1}));
    EXPECT_EQ(letter, std::byte{'1'});
    EXPECT_THAT([&] { storage->read("link", 0, {&letter, 1}); },
                ThrowsMessage<Error>(HasSubstr("leads out of the store")));
  }
  std::filesystem::remove(folder / "root/a");
  EXPECT_FALSE(storage->read_if_present("a", 0, {&letter, 1}));
}

TEST(Storage, AKeyStaysInThePathOfItsUrl) {
  const Url url("https://me:secret@host/my store/?key=secret#part");
  EXPECT_EQ(url.of("%2e%2e/a?b#c"),
            "https://me:secret@host/my%20store/%252e%252e/a%3Fb%23c?key=secret");
  EXPECT_EQ(url.shown("a"), "https://host/my store/a");
  EXPECT_EQ(shown_name("http://[::1]:80/data@2/s.zarr"), "http://[::1]:80/data@2/s.zarr");
}

}  // namespace
}  // namespace lodestream::zarr
