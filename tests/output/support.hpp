#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "output/frame_sink.hpp"

namespace lodestream::output::testing {

namespace fs = std::filesystem;

/// Gives the bytes of frame `index`.
using Painter = std::function<std::string(const FrameFormat& format, std::size_t index)>;

/// Seeded noise, so that no two frames, rows or channels are alike.
inline std::string noise(const FrameFormat& format, std::size_t index) {
  std::string bytes(format.bytes(), '\0');
  std::uint64_t state = index;
  for (char& byte : bytes) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<char>(state >> 56);
  }
  return bytes;
}

inline std::string read_file(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

/// What ffmpeg prints when given `arguments`, in which $FILE stands for `file`.
inline std::string ask_ffmpeg(const std::string& arguments, const fs::path& file) {
  ::setenv("FFMPEG", FFMPEG, 1);
  ::setenv("FILE", ("file:" + file.string()).c_str(), 1);
  const std::string command = "\"$FFMPEG\" -nostdin -hide_banner " + arguments;
  FILE* const pipe = ::popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string printed;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) printed += static_cast<char>(c);
  ::pclose(pipe);
  return printed;
}

/// The pixels of every frame in `file`, by ffmpeg's own decoders.
inline std::string decode(const fs::path& file, const std::string& pixel_format = "rgb24",
                          const std::string& input_options = "") {
  return ask_ffmpeg(
      "-v error " + input_options +
          " -i \"$FILE\" -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt " +
          pixel_format + " -",
      file);
}

inline int largest_difference(const std::string& a, const std::string& b) {
  if (a.size() != b.size()) return 256;
  int largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    largest = std::max(largest, std::abs(std::uint8_t(a[i]) - std::uint8_t(b[i])));
  }
  return largest;
}

template <class E = Error>
auto throws(const std::string& words) {
  return ::testing::ThrowsMessage<E>(::testing::HasSubstr(words));
}

/// Asks to stop from its `polls`th poll on.
class Interrupter : public Monitor {
 public:
  explicit Interrupter(int polls) : left_(polls) {}
  [[nodiscard]] bool cancelled() const override { return --left_ <= 0; }

 private:
  mutable std::atomic<int> left_;
};

/// Runs each test in an empty folder of its own.
class SinkTest : public ::testing::Test {
 protected:
  SinkTest() {
    std::string name = fs::temp_directory_path() / "lodestream-output-XXXXXX";
    root_ = ::mkdtemp(name.data());
    fs::create_directory(root_ / "work");
    fs::current_path(root_ / "work");
    ::unsetenv("LODESTREAM_FFMPEG");
  }
  ~SinkTest() override {
    fs::current_path(start_);
    fs::remove_all(root_);
  }

  static SinkOptions options(const std::string& target, std::size_t frames = 1,
                             FrameFormat format = {.width = 34, .height = 18}) {
    return {.target = target, .format = format, .frame_count = frames, .threads = 3};
  }

  static void submit(FrameSink& sink, const std::string& frame) {
    const auto buffer = sink.next_frame();
    ASSERT_EQ(buffer.size(), frame.size());
    std::ranges::copy(frame, reinterpret_cast<char*>(buffer.data()));
    sink.submit();
  }

  /// Writes every frame and finishes; returns the bytes that went in.
  static std::string write(const SinkOptions& options, const Painter& paint = noise,
                           Monitor&& monitor = {}) {
    const auto sink = open_sink(options, monitor);
    std::string all;
    for (std::size_t i = 0; i < options.frame_count; ++i) {
      const std::string frame = paint(options.format, i);
      submit(*sink, frame);
      all += frame;
    }
    sink->finish();
    return all;
  }

  static auto opening(const SinkOptions& options) {
    return [options] {
      Monitor monitor;
      std::ignore = open_sink(options, monitor);
    };
  }

  /// Everything in `folder`, hidden entries too, sorted.
  static std::vector<std::string> listing(const fs::path& folder = ".") {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder))
      names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  /// Puts a shell script in the place of ffmpeg, outside the working folder.
  void replace_ffmpeg(const std::string& script) const {
    const fs::path path = root_ / "ffmpeg";
    std::ofstream(path) << "#!/bin/sh\n" << script << '\n';
    fs::permissions(path, fs::perms::owner_all);
    ::setenv("LODESTREAM_FFMPEG", path.c_str(), 1);
  }

 private:
  fs::path start_ = fs::current_path();
  fs::path root_;
};

}  // namespace lodestream::output::testing
