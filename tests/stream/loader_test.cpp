#include "stream/loader.hpp"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "zarr/storage/stop_scope.hpp"

namespace lodestream::stream {
namespace {

TEST(Loader, ACancelledLoadStopsWaitingForStorageAndIsNoFailure) {
  constexpr lod::LoadId kLoad{7};
  std::promise<void> started;
  Loader loader(1);
  loader.request({.id = kLoad}, [&](ValueReader&) -> std::unique_ptr<Buffer> {
    started.set_value();
    while (!zarr::StopScope::stopped()) std::this_thread::yield();
    throw Cancelled();
  });
  started.get_future().wait();
  loader.cancel(kLoad);
  ASSERT_TRUE(loader.wait(30));
  const std::vector<Loader::Result> results = loader.take_results();
  ASSERT_EQ(results.size(), 1U);
  EXPECT_FALSE(results[0].buffer.has_value());
  EXPECT_FALSE(results[0].error.has_value());
}

}  // namespace
}  // namespace lodestream::stream
