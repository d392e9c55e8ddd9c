#include "stream/loader.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "lodestream/error.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::stream {
namespace {

struct Request {
  lod::Load load;
  Loader::Job job;
};

struct Running {
  lod::LoadId load{};
  std::atomic<bool> cancelled = false;
};

Loader::Result carry_out(const Request& request, const Running& running, ValueReader& reader) {
  try {
    const zarr::StopScope scope([&] { return running.cancelled.load(); });
    return {.load = request.load, .buffer = request.job(reader)};
  } catch (const std::bad_alloc&) {
    return {.load = request.load, .error = "out of memory; pass a smaller --budget"};
  } catch (const std::exception& error) {
    if (running.cancelled && dynamic_cast<const Cancelled*>(&error) != nullptr)
      return {.load = request.load};
    return {.load = request.load, .error = error.what()};
  }
}

}  // namespace

struct Loader::Shared {
  std::mutex mutex;
  std::condition_variable work_arrived;
  std::condition_variable work_ended;
  std::deque<Request> waiting;
  std::vector<Result> results;
  std::list<Running> running;
  bool stopping = false;
  std::function<void()> on_result;
  std::vector<std::thread> threads;

  void serve(ValueReader& reader) {
    std::unique_lock lock(mutex);
    for (;;) {
      work_arrived.wait(lock, [&] { return stopping || !waiting.empty(); });
      if (stopping) return;
      const Request request = std::move(waiting.front());
      waiting.pop_front();
      const auto own = running.emplace(running.end());
      own->load = request.load.id;
      lock.unlock();
      Result result = carry_out(request, *own, reader);
      lock.lock();
      running.erase(own);
      results.push_back(std::move(result));
      work_ended.notify_one();
      if (on_result) on_result();
    }
  }

  void stop() {
    std::unique_lock lock(mutex);
    stopping = true;
    for (Running& each : running) each.cancelled = true;
    work_arrived.notify_all();
    const bool idle =
        work_ended.wait_for(lock, std::chrono::seconds(1), [&] { return running.empty(); });
    lock.unlock();
    for (std::thread& thread : threads) idle ? thread.join() : thread.detach();
  }
};

Loader::Loader(unsigned threads, std::function<void()> on_result)
    : shared_(std::make_shared<Shared>()) {
  shared_->on_result = std::move(on_result);
  try {
    for (unsigned i = 0; i < threads; ++i) {
      shared_->threads.emplace_back(
          [shared = shared_, reader = std::make_unique<ValueReader>()] { shared->serve(*reader); });
    }
  } catch (...) {
    shared_->stop();
    throw;
  }
}

Loader::~Loader() {
  shared_->stop();
}

void Loader::request(const lod::Load& load, Job job) {
  const std::scoped_lock lock(shared_->mutex);
  auto& waiting = shared_->waiting;
  const auto place = std::ranges::find_if(
      waiting, [&](const Request& other) { return other.load.prefetch && !load.prefetch; });
  waiting.insert(place, {load, std::move(job)});
  shared_->work_arrived.notify_one();
}

void Loader::cancel(lod::LoadId load) {
  const std::scoped_lock lock(shared_->mutex);
  for (Running& running : shared_->running) {
    if (running.load == load) running.cancelled = true;
  }
  auto& waiting = shared_->waiting;
  const auto found = std::ranges::find(waiting, load, [](const Request& r) { return r.load.id; });
  if (found == waiting.end()) return;
  shared_->results.push_back({.load = found->load});
  waiting.erase(found);
}

bool Loader::wait(double seconds) {
  constexpr double kLongest = 3600;  // the clock cannot count to infinity
  std::unique_lock lock(shared_->mutex);
  const std::chrono::duration<double> patience(std::clamp(seconds, 0.0, kLongest));
  return shared_->work_ended.wait_for(lock, patience, [&] { return !shared_->results.empty(); });
}

std::vector<Loader::Result> Loader::take_results() {
  const std::scoped_lock lock(shared_->mutex);
  return std::exchange(shared_->results, {});
}

}  // namespace lodestream::stream
