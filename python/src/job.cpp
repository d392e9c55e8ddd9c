#include <nanobind/ndarray.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "bindings.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::python {
namespace {

template <class Bytes>
nb::object array_owning(Bytes bytes) {
  auto* kept = new Bytes(std::move(bytes));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Bytes*>(held); });
  return nb::cast(nb::ndarray<nb::numpy, std::uint8_t>(kept->data(), {kept->size()}, owner));
}

}  // namespace

nb::object Job::start(Work work) {
  nb::object handle = nb::type<Job>()();
  Job& job = nb::cast<Job&>(handle);
  job.thread_ = std::thread([&job, work = std::move(work)]() mutable {
    Result result;
    std::exception_ptr failure;
    try {
      const zarr::StopScope scope(job);
      result = std::exchange(work, nullptr)(job);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(job.mutex_);
    job.result_ = std::move(result);
    job.failure_ = failure;
    job.ended_ = true;
    job.changed_.notify_all();
  });
  return handle;
}

void Job::progress(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  const std::scoped_lock lock(mutex_);
  done_ = stage == stage_ && total == total_ && 2 * done > done_ ? std::max(done, done_) : done;
  stage_ = stage;
  total_ = total;
}

void Job::warn(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  warnings_.emplace_back(message);
}

void Job::yield(Result item) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !item_ || cancelled_; });
  throw_if_cancelled();
  item_ = std::move(item);
  changed_.notify_all();
}

bool Job::wait(double seconds) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                           [&] { return item_ || ended_; });
}

nb::tuple Job::take() {
  std::unique_lock lock(mutex_);
  const bool last = !item_;
  if (last && failure_) std::rethrow_exception(failure_);
  const Result result = std::exchange(last ? result_ : item_, nullptr);
  changed_.notify_all();
  lock.unlock();
  return nb::make_tuple(last, result ? result() : nb::none());
}

nb::tuple Job::news() {
  std::unique_lock lock(mutex_);
  const auto [stage, done, total, warnings] =
      std::tuple(stage_, done_, total_, std::exchange(warnings_, {}));
  lock.unlock();
  nb::list texts;
  for (const std::string& warning : warnings) texts.append(to_python(warning));
  return nb::make_tuple(stage, done, total, texts);
}

void Job::stop() {
  {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
}

nb::str to_python(std::string_view text) {
  return nb::str(nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace"));
}

nb::object to_array(std::vector<std::byte> bytes) {
  bytes.reserve(1);
  return array_owning(std::move(bytes));
}

nb::object to_array(Pages bytes) {
  return array_owning(std::move(bytes));
}

void bind_jobs(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Job>(module, "Job")
      .def(nb::init<>())
      .def("wait", &Job::wait, unlocked)
      .def("take", &Job::take)
      .def("news", &Job::news)
      .def("stop", &Job::stop, unlocked);
}

}  // namespace lodestream::python
