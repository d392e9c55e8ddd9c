#include "output/child_process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string_view>

#include "base/fail.hpp"

namespace lodestream::output {
namespace {

namespace fs = std::filesystem;

constexpr off_t kQuotedBytes = 300;

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(char* const* argv, pid_t parent, int input, int log) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(127);
  ::setpgid(0, 0);
  // If this process has no standard streams, ours may have taken their numbers.
  input = ::fcntl(input, F_DUPFD_CLOEXEC, 3);
  log = ::fcntl(log, F_DUPFD_CLOEXEC, 3);
  ::dup2(input, STDIN_FILENO);
  ::dup2(log, STDOUT_FILENO);
  ::dup2(log, STDERR_FILENO);
  ::execv(argv[0], argv);
  constexpr std::string_view kMessage = "this system cannot run that file";
  std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  ::_exit(127);
}

// Leaves the child unreaped, so that its id cannot pass to another process.
siginfo_t wait_for_end(pid_t pid) {
  siginfo_t ending{};
  while (::waitid(P_PID, static_cast<id_t>(pid), &ending, WEXITED | WNOWAIT) != 0) {
    if (errno != EINTR) break;
  }
  return ending;
}

// Up to `kQuotedBytes` of the log from `offset` on, without the blank space around them.
std::string excerpt(int log, off_t offset) {
  std::string text(kQuotedBytes, '\0');
  text.resize(std::max<ssize_t>(0, ::pread(log, text.data(), text.size(), offset)));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.erase(0, text.find_first_not_of(" \r\n"));
}

// The first line tends to name the cause, and the last only the consequence.
std::string first_and_last_lines(int log) {
  std::string first = excerpt(log, 0);
  first = first.substr(0, first.find_first_of("\r\n"));
  std::string last = excerpt(log, std::max<off_t>(0, ::lseek(log, 0, SEEK_END) - kQuotedBytes));
  last.erase(0, last.find_last_of("\r\n") + 1);
  return first == last ? first : first + " ... " + last;
}

}  // namespace

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != name.npos) {
    return is_executable(name) ? std::optional<fs::path>(name) : std::nullopt;
  }
  const char* const search_path = std::getenv("PATH");
  std::istringstream folders(search_path != nullptr ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_executable(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return std::nullopt;
}

ChildProcess::ChildProcess(const fs::path& program, std::vector<std::string> arguments)
    : log_(::memfd_create("child-log", MFD_CLOEXEC)) {  // needs no reader, and no room on a disk
  std::array<int, 2> ends{};
  if (log_.get() < 0 || ::pipe2(ends.data(), O_CLOEXEC) != 0) fail_system(program, "start");
  const Descriptor reading(ends[0]);
  input_ = Descriptor(ends[1]);
  ::fcntl(input(), F_SETFL, O_NONBLOCK);
  enlarge_pipe(input());

  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(), [](std::string& word) { return word.data(); });

  // The parent-death signal is sent when the forking thread ends, so that thread has to be one
  // that lasts as long as the child.
  std::promise<int> promise;
  std::future<int> forked = promise.get_future();  // the child's id, or a negated errno
  ending_ = std::async(std::launch::async, [&, started = std::move(promise)]() mutable {
    const pid_t parent = ::getpid();
    const pid_t pid = ::fork();
    if (pid == 0) become(argv.data(), parent, reading.get(), log_.get());
    started.set_value(pid > 0 ? pid : -errno);
    return pid > 0 ? wait_for_end(pid) : siginfo_t{};
  });
  pid_ = forked.get();
  if (pid_ < 0) {
    errno = -pid_;
    fail_system(program, "start");
  }
  ::setpgid(pid_, pid_);  // the child does it too; this way the group exists whoever runs first
}

ChildProcess::~ChildProcess() {
  ::kill(-pid_, SIGKILL);  // its whole group, in case it is a wrapper script
  ending_.wait();
  ::waitpid(pid_, nullptr, WNOHANG);
}

std::optional<std::string> ChildProcess::wait(const Monitor& monitor) {
  input_ = Descriptor();
  while (ending_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    monitor.throw_if_cancelled();
  }
  const siginfo_t& ending = ending_.get();
  if (ending.si_pid == 0) return "its exit status was lost, because SIGCHLD is ignored";
  const bool exited = ending.si_code == CLD_EXITED;
  if (exited && ending.si_status == 0) return std::nullopt;
  const std::string how = exited ? fmt::format("exit status {}", ending.si_status)
                                 : fmt::format("signal: {}", ::strsignal(ending.si_status));
  const std::string message = first_and_last_lines(log_.get());
  return message.empty() ? how : fmt::format("{} ({})", message, how);
}

}  // namespace lodestream::output
