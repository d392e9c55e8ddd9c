#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "output/support.hpp"

namespace lodestream::output::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Frames larger than a pipe, so that the writer has to wait for its reader.
constexpr FrameFormat kLarge{.width = 800, .height = 500};

// Saturated colours show a wrong matrix, and black and white a wrong range.
std::string flat_color(const FrameFormat& format, std::size_t index) {
  constexpr std::array<std::array<int, 4>, 5> kColors{{{220, 20, 20, 255},
                                                       {20, 220, 20, 128},
                                                       {20, 20, 220, 0},
                                                       {0, 0, 0, 255},
                                                       {255, 255, 255, 60}}};
  std::string bytes(format.bytes(), '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>(kColors[index % kColors.size()][i % (format.alpha ? 4 : 3)]);
  }
  return bytes;
}

bool has_children() {
  return ::waitpid(-1, nullptr, WNOHANG) != -1;
}

// Acts as a full disk for as long as it lives, in child processes too.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

// Makes `descriptor` the standard output for as long as it lives, and closes it.
class Redirection {
 public:
  explicit Redirection(int descriptor) {
    std::fflush(stdout);
    ::dup2(descriptor, STDOUT_FILENO);
    ::close(descriptor);
  }
  ~Redirection() {
    ::dup2(saved_, STDOUT_FILENO);
    ::close(saved_);
  }

 private:
  int saved_ = ::dup(STDOUT_FILENO);
};

struct Pipe {
  Pipe() { EXPECT_EQ(::pipe(ends.data()), 0); }
  std::array<int, 2> ends{};
};

std::string read_to_end(int descriptor) {
  std::string all;
  std::array<char, 1 << 16> piece{};
  for (ssize_t size = 0; (size = ::read(descriptor, piece.data(), piece.size())) > 0;) {
    all.append(piece.data(), size);
  }
  ::close(descriptor);
  return all;
}

using Sink = SinkTest;

TEST_F(Sink, RefusesWhatTheTargetCannotHoldBeforeTouchingTheDisk) {
  const FrameFormat alpha{.width = 4, .height = 4, .alpha = true};
  EXPECT_THAT(opening(options("a/b.gif")), throws<UsageError>("a/b.gif: unknown kind"));
  EXPECT_THAT(opening(options("a/b.png", 2)), throws<UsageError>("cannot hold 2 frames"));
  EXPECT_THAT(opening(options("%d/b.png", 2)), throws<UsageError>("cannot hold 2 frames"));
  EXPECT_THAT(opening(options("a/%d_%d.png", 2)), throws<UsageError>("two places"));
  EXPECT_THAT(opening(options("a/b.png", 0)), throws<UsageError>("no frames"));
  EXPECT_THAT(opening(options("a/b.png", 1, {0, 4})), throws<UsageError>("0x4"));
  EXPECT_THAT(opening(options("a/b.mp4", 1, {4, 16385})), throws<UsageError>("4x16385"));
  for (const char* target : {"a/b.jpg", "a/b.mp4", "-"}) {
    EXPECT_THAT(opening(options(target, 1, alpha)), throws<UsageError>("transparency"));
  }
  SinkOptions still = options("a/b.mp4");
  still.fps = 0;
  EXPECT_THAT(opening(still), throws<UsageError>("--fps"));
  EXPECT_THAT(listing(), IsEmpty());
}

class EveryFile : public SinkTest, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(, EveryFile, ::testing::Values("o.png", "o.JPG", "o.mp4", "o.webm"));

TEST_P(EveryFile, IsReplacedOnlyWithOverwriteAndOnlyAtFinish) {
  std::ofstream(GetParam()) << "precious";
  SinkOptions replacing = options(GetParam());
  EXPECT_THAT(opening(replacing), throws(GetParam() + ": already exists"));

  replacing.overwrite = true;
  Monitor monitor;
  submit(*open_sink(replacing, monitor), noise(replacing.format, 0));
  EXPECT_EQ(read_file(GetParam()), "precious");
  EXPECT_THAT(listing(), ElementsAre(GetParam()));
  EXPECT_FALSE(has_children());

  const std::string drawn = write(replacing, flat_color);
  EXPECT_LE(largest_difference(decode(GetParam()), drawn), 4);
  EXPECT_THAT(listing(), ElementsAre(GetParam()));
}

TEST_P(EveryFile, ThatAppearsMeanwhileIsKept) {
  const auto intruding = [](const FrameFormat& format, std::size_t index) {
    std::ofstream(GetParam()) << "precious";
    return noise(format, index);
  };
  EXPECT_THAT([&] { write(options(GetParam()), intruding); }, throws("already exists"));
  EXPECT_EQ(read_file(GetParam()), "precious");
}

TEST_P(EveryFile, LeavesNothingOnAFullDisk) {
  const auto filling = [] {
    const FileSizeLimit limit(2000);
    write(options(GetParam(), 1, {128, 128}));
  };
  EXPECT_THAT(filling, throws(GetParam() + ": "));
  EXPECT_THAT(listing(), IsEmpty());
}

using Pictures = SinkTest;

TEST_F(Pictures, PngIsExactAtAnySizeWithOrWithoutAlpha) {
  for (const FrameFormat format : {FrameFormat{1, 1, false}, {37, 11, true}, {401, 303, false}}) {
    const std::string drawn = write(options("o.png", 1, format));
    EXPECT_TRUE(decode("o.png", format.alpha ? "rgba" : "rgb24") == drawn) << format.width;
    fs::remove("o.png");
  }
}

TEST_F(Pictures, EachFrameGoesToItsOwnNumberOnAnyNumberOfThreads) {
  for (const unsigned threads : {1U, 8U}) {
    SinkOptions frames = options("new/folder/f%03d.png", 40);
    frames.first_frame = 2;
    frames.threads = threads;
    const std::string drawn = write(frames);
    EXPECT_EQ(listing("new/folder").size(), 40U);
    EXPECT_EQ(listing("new/folder").front(), "f002.png");
    EXPECT_TRUE(decode("new/folder/f%03d.png") == drawn);
    fs::remove_all("new");
  }
}

TEST_F(Pictures, OnlyTheNumberFieldOfANameIsSpecial) {
  SinkOptions frames = options("50%d/%s%n{}%20d-%d%.png", 2);
  frames.first_frame = 9;
  write(frames);
  EXPECT_THAT(listing("50%d"), ElementsAre("%s%n{}%20d-10%.png", "%s%n{}%20d-9%.png"));
}

TEST_F(Pictures, AnExistingLastFrameIsRefusedBeforeTheFirstIsDrawn) {
  std::ofstream("09.png") << "precious";
  EXPECT_THAT(opening(options("%02d.png", 10)), throws("09.png: already exists"));
  write(options("%02d.png", 9));
  EXPECT_EQ(read_file("09.png"), "precious");
}

TEST_F(Pictures, AnInterruptionLeavesWholeFramesWithNoGap) {
  const SinkOptions frames = options("%02d.png", 50);
  // Opening polls once a frame.
  EXPECT_THROW(write(frames, noise, Interrupter(50 + 30)), Cancelled);
  ASSERT_THAT(listing(), ::testing::SizeIs(AllOf(::testing::Gt(0U), ::testing::Lt(50U))));
  std::string expected;
  for (std::size_t i = 0; i < listing().size(); ++i) expected += noise(frames.format, i);
  EXPECT_TRUE(decode("%02d.png") == expected);
}

using Raw = SinkTest;

TEST_F(Raw, FramesArriveExactlyAndInOrder) {
  const Pipe pipe;
  std::string received;
  std::thread reader([&] { received = read_to_end(pipe.ends[0]); });
  std::string drawn;
  {
    const Redirection redirection(pipe.ends[1]);
    drawn = write(options("-", 5, kLarge));
  }
  reader.join();
  EXPECT_TRUE(received == drawn);
}

TEST_F(Raw, AppendsToAFile) {
  std::ofstream("all.rgb") << "first";
  std::string drawn;
  {
    const Redirection redirection(::open("all.rgb", O_WRONLY | O_APPEND));
    drawn = write(options("-", 3));
  }
  EXPECT_TRUE(read_file("all.rgb") == "first" + drawn);
}

TEST_F(Raw, AClosedPipeOrAFullDiskIsAnErrorAndNotASignal) {
  const auto writing_to = [](int descriptor) {
    const Redirection redirection(descriptor);
    write(options("-", 9));
  };
  const auto to_closed_pipe = [&] {
    const Pipe pipe;
    ::close(pipe.ends[0]);
    writing_to(pipe.ends[1]);
  };
  EXPECT_THAT(to_closed_pipe, throws("closed the pipe"));
  EXPECT_THAT([&] { writing_to(::open("/dev/full", O_WRONLY)); }, throws("No space left"));
}

TEST_F(Raw, AReaderThatStallsDoesNotPreventAnInterruption) {
  const Pipe pipe;
  const auto stalling = [&] {
    const Redirection redirection(pipe.ends[1]);
    write(options("-", 9, kLarge), noise, Interrupter(6));
  };
  EXPECT_THROW(stalling(), Cancelled);
  ::close(pipe.ends[0]);
}

TEST_F(Raw, IsRefusedOnATerminal) {
  const auto on_terminal = [] {
    const Redirection redirection(::posix_openpt(O_RDWR | O_NOCTTY));
    opening(options("-"))();
  };
  EXPECT_THAT(on_terminal, throws<UsageError>("is a terminal"));
}

using Video = SinkTest;

TEST_F(Video, Mp4IsStreamableH264WithTrueColours) {
  SinkOptions film = options("o.mp4", 10);
  film.fps = 12.5;
  const std::string drawn = write(film, flat_color);
  EXPECT_LE(largest_difference(decode("o.mp4"), drawn), 4);
  EXPECT_THAT(ask_ffmpeg("-i \"$FILE\" 2>&1", "o.mp4"),
              AllOf(HasSubstr("h264"), HasSubstr("yuv420p(tv, bt709, progressive)"),
                    HasSubstr("12.50 fps"), HasSubstr("Duration: 00:00:00.80")));
  const std::string bytes = read_file("o.mp4");
  EXPECT_LT(bytes.find("moov"), bytes.find("mdat"));
}

TEST_F(Video, Mp4RepeatsTheEdgeOfAnOddSize) {
  for (const FrameFormat odd : {FrameFormat{33, 18}, {34, 17}, {1, 1}}) {
    write(options("o.mp4", 1, odd), flat_color);
    const FrameFormat even{odd.width + odd.width % 2, odd.height + odd.height % 2};
    EXPECT_LE(largest_difference(decode("o.mp4"), flat_color(even, 0)), 4) << odd.width;
    fs::remove("o.mp4");
  }
}

TEST_F(Video, WebmKeepsAlphaAndAnOddSize) {
  const std::string drawn = write(options("o.webm", 5, {33, 17, true}), flat_color);
  // Of ffmpeg's two VP9 decoders, only this one reads alpha.
  EXPECT_LE(largest_difference(decode("o.webm", "rgba", "-c:v libvpx-vp9"), drawn), 6);
}

TEST_F(Video, AnyNameIsJustAName) {
  const std::string folder = "-a b:c%d'$(d);";
  write(options(folder + "/-pipe:%05d.mp4"));
  EXPECT_THAT(listing(), ElementsAre(folder));
  EXPECT_THAT(listing(folder), ElementsAre("-pipe:%05d.mp4"));
}

TEST_F(Video, MayBeOpenedOnAThreadThatThenEnds) {
  const SinkOptions film = options("o.mp4");
  Monitor monitor;
  std::unique_ptr<FrameSink> sink;
  std::thread([&] { sink = open_sink(film, monitor); }).join();
  submit(*sink, noise(film.format, 0));
  sink->finish();
  EXPECT_EQ(decode("o.mp4").size(), film.format.bytes());
}

TEST_F(Video, AMissingFfmpegIsRefusedAtOnce) {
  ::setenv("LODESTREAM_FFMPEG", "./absent", 1);
  EXPECT_THAT(opening(options("a/o.mp4")), throws("LODESTREAM_FFMPEG names ./absent"));
  EXPECT_THAT(listing(), IsEmpty());
}

TEST_F(Video, AFailingFfmpegIsReportedInItsOwnWords) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"echo cause >&2; echo more >&2; echo last words >&2; exit 3",
       "failed: cause ... last words (exit status 3)"},
      {"cat >/dev/null; echo too late >&2; exit 1", "failed: too late (exit status 1)"},
      {"yes | head -c 3000000 >&2; echo chatty >&2; exit 1", "... chatty"},
      {"head -c 100 >/dev/null; kill -KILL $$", "Killed"},
      {"exit 0", "stopped before the last frame"},
      {"cat >/dev/null", "wrote nothing"}};
  for (const auto& [script, words] : cases) {
    replace_ffmpeg(script);
    EXPECT_THAT([] { write(options("o.mp4", 2, kLarge)); }, throws(words));
    EXPECT_THAT(listing(), IsEmpty());
    EXPECT_FALSE(has_children());
  }
}

TEST_F(Video, AStuckFfmpegDoesNotPreventAnInterruption) {
  for (const char* script : {"sleep 1000", "cat >/dev/null; sleep 1000"}) {
    replace_ffmpeg(script);
    EXPECT_THROW(write(options("o.mp4", 2, kLarge), noise, Interrupter(6)), Cancelled);
    EXPECT_THAT(listing(), IsEmpty());
    EXPECT_FALSE(has_children());
  }
}

TEST_F(Video, FfmpegDoesNotOutliveAKilledProcess) {
  // The stand-in inherits the pipe, which therefore reaches its end only when the stand-in does.
  const Pipe pipe;
  replace_ffmpeg("kill -KILL $PPID; exec sleep 60");
  EXPECT_EXIT(write(options("o.mp4")), ::testing::KilledBySignal(SIGKILL), "");
  ::close(pipe.ends[1]);
  pollfd end{.fd = pipe.ends[0], .events = POLLIN, .revents = 0};
  EXPECT_EQ(::poll(&end, 1, 30'000), 1);
  ::close(pipe.ends[0]);
}

}  // namespace
}  // namespace lodestream::output::testing
