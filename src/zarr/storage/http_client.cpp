#include "zarr/storage/http_client.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "zarr/storage/http_try.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::zarr {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr std::size_t kMostAtOnce = 64;
constexpr int kMostTries = 5;
constexpr int kMostTimeouts = 2;
// It doubles with each try.
constexpr milliseconds kFirstPause{100};
constexpr milliseconds kLongestPause{30'000};

// A libcurl that is not the system's own would otherwise trust the list that it came with.
std::string trusted_roots() {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != 0) return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return {};
}

struct Job {
  std::shared_ptr<Transfer> transfer;
  std::unique_ptr<HttpTry> running{};
  Clock::time_point not_before{};
  int tries = 0;
  int timeouts = 0;
};

}  // namespace

class HttpClient::Loop {
 public:
  Loop() {
    if (!multi_) throw std::bad_alloc();
    curl_.multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, long{2 * kMostAtOnce});
    thread_ = std::thread([this] { run(); });
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    stopping_ = true;
    wake();
    thread_.join();
    for (Job& job : jobs_) end_try(job);
  }

  void add(std::shared_ptr<Transfer> transfer) {
    const std::scoped_lock lock(mutex_);
    arrived_.push_back({std::move(transfer)});
    wake();
  }

  bool wait(const Transfer& transfer) {
    while (!transfer.done) {
      if (StopScope::stopped()) return false;
      std::unique_lock lock(mutex_);
      ended_.wait_for(lock, StopScope::kInterval, [&] { return transfer.done.load(); });
    }
    return true;
  }

  void wake() const { curl_.multi_wakeup(multi_.get()); }

 private:
  void run() {
    while (!stopping_) {
      {
        const std::scoped_lock lock(mutex_);
        jobs_.splice(jobs_.end(), arrived_);
      }
      const milliseconds idle = start_due_jobs();
      int count = 0;
      curl_.multi_perform(multi_.get(), &count);
      bool any_ended = false;
      while (const CURLMsg* message = curl_.multi_info_read(multi_.get(), &count)) {
        const auto job = std::ranges::find(jobs_, message->easy_handle, [](const Job& each) {
          return each.running ? each.running->handle() : nullptr;
        });
        judge(*job, message->data.result);
        any_ended = true;
      }
      if (any_ended) continue;
      curl_.multi_poll(multi_.get(), nullptr, 0, static_cast<int>(idle.count()), nullptr);
    }
  }

  // Gives the time until a job that pauses is due.
  milliseconds start_due_jobs() {
    jobs_.remove_if([&](Job& job) {
      const bool over = job.transfer->done || job.transfer->abandoned;
      if (over) end_try(job);
      return over;
    });
    const Clock::time_point now = Clock::now();
    milliseconds idle = kLongestPause;
    std::size_t places = kMostAtOnce;  // one that pauses keeps its place, to spare a busy server
    for (auto job = jobs_.begin(); job != jobs_.end() && places > 0; ++job, --places) {
      if (job->running) continue;
      if (job->not_before > now) {
        idle = std::min(idle, std::chrono::ceil<milliseconds>(job->not_before - now));
        continue;
      }
      try {
        job->running = std::make_unique<HttpTry>(curl_, *job->transfer, roots_);
        if (curl_.multi_add_handle(multi_.get(), job->running->handle()) != CURLM_OK) {
          throw std::bad_alloc();
        }
      } catch (const std::exception& error) {
        job->transfer->response = {.failure = error.what()};
        publish(*job->transfer);
        idle = {};
      }
    }
    return idle;
  }

  void judge(Job& job, CURLcode code) {
    const auto asked = job.running->finish(code);
    end_try(job);
    job.timeouts += static_cast<int>(code == CURLE_OPERATION_TIMEDOUT);
    if (!asked || *asked > kLongestPause || ++job.tries == kMostTries ||
        job.timeouts == kMostTimeouts) {
      return publish(*job.transfer);
    }
    // Requests that failed together do not come back together.
    const milliseconds pause = kFirstPause * (1 << (job.tries - 1));
    job.not_before = Clock::now() + std::max<milliseconds>(*asked, pause) +
                     milliseconds(random_()) % (pause / 2);
  }

  void end_try(Job& job) const {
    if (job.running) curl_.multi_remove_handle(multi_.get(), job.running->handle());
    job.running.reset();
  }

  void publish(Transfer& transfer) {
    const std::scoped_lock lock(mutex_);
    transfer.done = true;
    ended_.notify_all();
  }

  const Curl& curl_ = Curl::load();
  std::string roots_ = trusted_roots();
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_.multi_init(), curl_.multi_cleanup};
  std::minstd_rand random_{std::random_device()()};
  std::list<Job> jobs_;  // the thread's own

  std::mutex mutex_;
  std::condition_variable ended_;
  std::list<Job> arrived_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

HttpClient::HttpClient() : loop_(std::make_unique<Loop>()) {}
HttpClient::~HttpClient() = default;

std::shared_ptr<Transfer> HttpClient::start(Request request) {
  auto transfer = std::make_shared<Transfer>();
  transfer->request = std::move(request);
  loop_->add(transfer);
  return transfer;
}

bool HttpClient::wait(const Transfer& transfer) {
  return loop_->wait(transfer);
}

void HttpClient::abandon(Transfer& transfer) {
  transfer.abandoned = true;
  loop_->wake();
}

}  // namespace lodestream::zarr
