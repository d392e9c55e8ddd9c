#include "engine/cluster/rounds.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <random>

#include "base/archive.hpp"
#include "base/clock.hpp"

namespace lodestream::engine {
namespace {

// The file that names the round in progress. A task stops when it no longer names its own.
constexpr const char* kRoundFile = "round";

struct Ticket {
  std::string round;
  Site site;
  std::string stage;
  std::size_t index = 0;
  std::string detail;
};
auto members(Ticket& v) {
  return std::tie(v.round, v.site.folder, v.site.unsynced_on, v.stage, v.index, v.detail);
}

// The outcome of a task that has failed. That of any other is empty.
struct TaskFailure {
  enum class Kind : std::uint8_t { error, usage, file, surprised };

  Kind kind = Kind::error;
  std::string message;
  int code = 0;
  formats::Surprise surprise{};

  [[noreturn]] void raise() const {
    if (kind == Kind::usage) throw UsageError(message);
    if (kind == Kind::file) throw FileError(code, message);
    if (kind == Kind::surprised) throw formats::Surprised(message, surprise);
    throw Error(message);
  }
};
auto members(TaskFailure& v) {
  return std::tie(v.kind, v.message, v.code, v.surprise);
}

class RoundInProgress {
 public:
  explicit RoundInProgress(const Site& site)
      : path_(site.folder / kRoundFile), name_(fmt::format("{:x}", std::random_device()())) {
    ::unlink(path_.c_str());
    File file = File::create(path_);
    file.write_text(name_);
    file.close();
  }
  RoundInProgress(const RoundInProgress&) = delete;
  RoundInProgress& operator=(const RoundInProgress&) = delete;
  ~RoundInProgress() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::filesystem::path path_;
  std::string name_;
};

class RoundWatcher final : public Monitor {
 public:
  explicit RoundWatcher(const Ticket& ticket) : ticket_(ticket) {}

  [[nodiscard]] bool cancelled() const override {
    constexpr double kSecondsBetweenLooks = 0.5;  // thousands of tasks share one file server
    const double now = seconds_now();
    if (double due = next_look_;
        now >= due && next_look_.compare_exchange_strong(due, now + kSecondsBetweenLooks)) {
      std::error_code ignored;  // opening a folder makes NFS forget which names it lacked
      std::ignore = std::filesystem::directory_iterator(ticket_.site.folder, ignored);
      std::string round;
      std::ifstream(ticket_.site.folder / kRoundFile) >> round;
      if (round != ticket_.round) over_ = true;
    }
    return over_;
  }

 private:
  const Ticket& ticket_;
  mutable std::atomic<double> next_look_ = 0;
  mutable std::atomic<bool> over_ = false;
};

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

void attempt(std::string_view task, const std::function<void(const Task&)>& body) {
  archive::Reader reader(task, "a task");
  if (const auto version = reader.next<std::string>(); version != LODESTREAM_VERSION) {
    fail<UsageError>("the worker on {} has Lodestream {}, and the client {}; install one on both",
                     host_name(), LODESTREAM_VERSION, version);
  }
  const auto ticket = reader.next<Ticket>();
  RoundWatcher monitor(ticket);
  const WorkFolder work = ticket.site.work();
  try {
    RoundWatcher(ticket).throw_if_cancelled();
    work.make(WorkFolder::name_of(ticket.stage, ticket.index), [&](const auto& aside) {
      monitor.throw_if_cancelled();  // a leader that saw no attempt has ended the round by now
      body({work, ticket.stage, ticket.index, ticket.detail, aside, monitor});
    });
  } catch (const Cancelled&) {
    // Once a round is really over, nobody reads this.
    throw FileError(ENOENT, fmt::format("{}: the worker on {} cannot see this folder; write to a "
                                        "file system that all workers share",
                                        work.path().parent_path().string(), host_name()));
  }
}

}  // namespace

Site Site::at(const std::filesystem::path& folder) {
  const char* always = std::getenv("LODESTREAM_SYNC");
  const bool sync = (always != nullptr && std::string_view(always) == "1") ||
                    !is_on_local_disk(folder.parent_path());
  return {folder, sync ? "" : boot_id()};
}

WorkFolder Site::work() const {
  return {folder, unsynced_on.empty() || unsynced_on != boot_id()};
}

void run_round(const Site& site, const Round& round, Cluster& cluster, Monitor& monitor) {
  constexpr std::chrono::milliseconds kPatience{100};
  if (round.count == 0) return;
  const WorkFolder work = site.work();
  const std::set<std::string> finished = work.finished();
  const RoundInProgress in_progress(site);
  std::vector<std::string> tasks;
  for (std::size_t index = 0; index < round.count; ++index) {
    if (finished.contains(WorkFolder::name_of(round.stage, index))) continue;
    tasks.push_back(archive::encode(
        std::string(LODESTREAM_VERSION),
        Ticket{in_progress.name(), site, std::string(round.stage), index, round.detail}));
  }
  if (tasks.empty()) return;

  try {
    std::size_t done = round.count - tasks.size();
    monitor.throw_if_cancelled();
    monitor.progress(round.shown_as, done, round.count);
    cluster.start(round.stage, tasks);
    while (done < round.count) {
      monitor.throw_if_cancelled();
      for (const std::string& outcome : cluster.wait(kPatience)) {
        if (!outcome.empty()) archive::Reader(outcome, "an outcome").next<TaskFailure>().raise();
        monitor.progress(round.shown_as, ++done, round.count);
      }
    }
  } catch (...) {
    cluster.cancel();
    throw;
  }
  // Looking also brings a network file system's idea of the folder up to date.
  if (!work.has(WorkFolder::name_of(round.stage, round.count - 1))) {
    throw FileError(ENOENT, fmt::format("{}: what the workers wrote is not here; write to a file "
                                        "system that they share with this machine",
                                        site.folder.string()));
  }
}

std::string perform(std::string_view task, const std::function<void(const Task&)>& body) {
  using enum TaskFailure::Kind;
  try {
    attempt(task, body);
    return {};
  } catch (const formats::Surprised& cause) {
    return archive::encode(TaskFailure{surprised, cause.what(), 0, cause.surprise});
  } catch (const FileError& cause) {
    return archive::encode(TaskFailure{file, cause.what(), cause.code});
  } catch (const UsageError& cause) {
    return archive::encode(TaskFailure{usage, cause.what()});
  } catch (const Error& cause) {
    return archive::encode(TaskFailure{error, cause.what()});
  }
}

}  // namespace lodestream::engine
