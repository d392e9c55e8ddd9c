#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "base/companions.hpp"
#include "base/fail.hpp"
#include "base/staging.hpp"
#include "output/child_process.hpp"
#include "output/encoder.hpp"
#include "output/video_joining.hpp"

namespace lodestream::output {
namespace {

namespace fs = std::filesystem;

fs::path find_ffmpeg(const std::string& target) {
  if (const char* chosen = std::getenv("LODESTREAM_FFMPEG"); chosen != nullptr && *chosen != 0) {
    if (const auto program = find_program(chosen)) return *program;
    fail(
        "{}: needs ffmpeg, but LODESTREAM_FFMPEG names {}, which is not a program; correct or "
        "unset it",
        target, chosen);
  }
  if (const auto program = find_companion("ffmpeg", "../bin")) return *program;
  if (const auto program = find_program("ffmpeg")) return *program;
  fail(
      "{}: needs ffmpeg, which is not on PATH; install it, set LODESTREAM_FFMPEG, or write "
      "pictures such as frames/%05d.png",
      target);
}

// Left to itself ffmpeg converts by BT.601 and tags nothing, while players assume BT.709.
std::string conversion(VideoType type, const FrameFormat& format) {
  const int right = format.width % 2;
  const int bottom = format.height % 2;
  std::string filters;
  if (type == VideoType::mp4 && right + bottom > 0) {  // H.264 4:2:0 has no odd sizes
    filters =
        fmt::format("format=gbrp,pad=iw+{0}:ih+{1},fillborders=right={0}:bottom={1}:mode=smear,",
                    right, bottom);
  }
  return filters + fmt::format(
                       "scale=out_color_matrix=bt709:out_range=tv,format={},"
                       "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv",
                       format.alpha ? "yuva420p" : "yuv420p");
}

std::vector<std::string> ffmpeg_arguments(VideoType type, const SinkOptions& options,
                                          const fs::path& output) {
  const FrameFormat& format = options.format;
  // Every encoder thread holds frames of its own, and more than these add little speed.
  const std::string threads = std::to_string(std::min(options.threads, 16U));
  std::vector<std::string> words;
  const auto add = [&](std::initializer_list<std::string> more) {
    words.insert(words.end(), more);
  };

  add({"-nostdin", "-loglevel", "error", "-xerror", "-filter_threads", threads});
  add({"-f", "rawvideo", "-pixel_format", format.alpha ? "rgba" : "rgb24"});
  add({"-video_size", fmt::format("{}x{}", format.width, format.height)});
  add({"-framerate", fmt::format("{}", options.fps), "-i", "pipe:0"});
  add({"-vf", conversion(type, format), "-threads", threads});
  if (type == VideoType::mp4) {
    // On speckled point clouds, B-frames and weighted prediction cost time and gain little.
    add({"-c:v", "libx264", "-preset", "superfast", "-crf", "23", "-bf", "0", "-weightp", "0"});
    add({"-movflags", "+faststart", "-f", "mp4"});
  } else {
    add({"-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "8", "-row-mt", "1"});
    add({"-crf", "32", "-b:v", "0", "-f", "webm"});
  }
  add({"file:" + output.string()});  // so that no part of the path is taken for a protocol
  return words;
}

[[noreturn]] void fail_ffmpeg(const std::string& target, const fs::path& program,
                              const std::string& cause) {
  fail("{}: {} failed: {}; check the free disk space, or name another ffmpeg in LODESTREAM_FFMPEG",
       target, program.string(), cause);
}

class VideoEncoder final : public Encoder {
 public:
  VideoEncoder(VideoType type, const SinkOptions& options, const fs::path& program)
      : options_(options),
        program_(program),
        staging_(options.target),
        ffmpeg_(program, ffmpeg_arguments(type, options, staged())) {}

  void commit(std::size_t /*frame*/, Pixels pixels, const Monitor& monitor) override {
    if (!write_all(ffmpeg_.input(), pixels, monitor)) return;
    report(ffmpeg_.wait(monitor).value_or("it stopped before the last frame"));
  }

  void finish(const Monitor& monitor) override {
    if (const auto failure = ffmpeg_.wait(monitor)) report(*failure);
    if (!fs::exists(staged())) report("it wrote nothing");
    staging_.publish(staged(), options_.target, options_.overwrite);
  }

 private:
  [[nodiscard]] fs::path staged() const { return staging_.folder() / "video"; }

  [[noreturn]] void report(const std::string& cause) const {
    fail_ffmpeg(options_.target, program_, cause);
  }

  SinkOptions options_;
  fs::path program_;
  Staging staging_;
  ChildProcess ffmpeg_;  // after staging_, so that it is dead before its folder is removed
};

}  // namespace

std::unique_ptr<Encoder> open_video(VideoType type, const SinkOptions& options) {
  constexpr double kMinFps = 0.01;
  constexpr double kMaxFps = 1000;  // WebM counts time in milliseconds
  if (!(options.fps >= kMinFps && options.fps <= kMaxFps)) {
    fail<UsageError>("{}: --fps must be {} to {}, not {}", options.target, kMinFps, kMaxFps,
                     options.fps);
  }
  require_free_for_file(options.target, options.overwrite);
  return std::make_unique<VideoEncoder>(type, options, find_ffmpeg(options.target));
}

bool is_video(const std::string& target) {
  return extension_of(target) == ".mp4" || extension_of(target) == ".webm";
}

void join_videos(std::span<const VideoPiece> pieces, const SinkOptions& whole,
                 const Monitor& monitor) {
  const Staging staging(whole.target);
  const fs::path list = staging.folder() / "list";
  const fs::path staged = staging.folder() / "video";
  std::string text;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    // Under a plain name, nothing in the list needs quoting.
    fs::rename(pieces[i].file, staging.folder() / std::to_string(i));
    text += fmt::format("file {}\nduration {:.6f}\n", i, double(pieces[i].frames) / whole.fps);
  }
  File file = File::create(list, whole.target);
  file.write_text(text);
  file.close();

  std::vector<std::string> words = {"-nostdin", "-loglevel", "error", "-xerror"};
  words.insert(words.end(), {"-f", "concat", "-auto_convert", "0", "-i", "file:" + list.string()});
  // Each piece has rounded its own times. No frames are reordered, so packet N is frame N.
  words.insert(words.end(),
               {"-c", "copy", "-bsf:v", fmt::format("setts=ts=round(N/({}*TB))", whole.fps)});
  const bool is_mp4 = extension_of(whole.target) == ".mp4";
  if (is_mp4) words.insert(words.end(), {"-movflags", "+faststart"});
  words.insert(words.end(), {"-f", is_mp4 ? "mp4" : "webm", "file:" + staged.string()});
  const fs::path program = find_ffmpeg(whole.target);
  if (const auto failure = ChildProcess(program, words).wait(monitor)) {
    fail_ffmpeg(whole.target, program, *failure);
  }
  staging.publish(staged, whole.target, whole.overwrite);
}

}  // namespace lodestream::output
