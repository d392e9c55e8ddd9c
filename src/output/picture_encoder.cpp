#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/fail.hpp"
#include "base/staging.hpp"
#include "output/encoder.hpp"
#include "output/picture_codecs.hpp"

namespace lodestream::output {
namespace {

namespace fs = std::filesystem;

// A `%d` or `%0Nd` in a name.
struct NumberField {
  std::size_t begin;
  std::size_t end;
  std::uint8_t width;
};

std::optional<NumberField> find_number_field(std::string_view name, std::size_t from) {
  for (auto at = name.find('%', from); at != name.npos; at = name.find('%', at + 1)) {
    const char* next = name.data() + at + 1;
    const char* const last = name.data() + name.size();
    std::uint8_t width = 0;
    if (next != last && *next == '0') next = std::from_chars(next, last, width).ptr;
    if (next != last && *next == 'd') {
      return NumberField{at, static_cast<std::size_t>(next + 1 - name.data()), width};
    }
  }
  return std::nullopt;
}

// The file of each frame.
class FrameNames {
 public:
  explicit FrameNames(const SinkOptions& options)
      : target_(options.target), first_(options.first_frame) {
    const std::size_t folder_length = target_.size() - fs::path(target_).filename().native().size();
    field_ = find_number_field(target_, folder_length);
    if (field_ && find_number_field(target_, field_->end)) {
      fail<UsageError>("{}: has two places for the frame number; keep one", target_);
    }
    if (!field_ && options.frame_count > 1) {
      fail<UsageError>(
          "{}: one picture cannot hold {} frames; write .mp4, or number the files as in "
          "frames/%05d{}",
          target_, options.frame_count, fs::path(target_).extension().string());
    }
  }

  [[nodiscard]] bool numbered() const { return field_.has_value(); }

  [[nodiscard]] fs::path of(std::size_t frame) const {
    if (!field_) return target_;
    return fmt::format("{}{:0{}}{}", target_.substr(0, field_->begin), first_ + frame,
                       unsigned{field_->width}, target_.substr(field_->end));
  }

 private:
  std::string target_;
  std::size_t first_;
  std::optional<NumberField> field_;
};

class PictureEncoder final : public Encoder {
 public:
  PictureEncoder(PictureType type, const SinkOptions& options, FrameNames names)
      : write_(type == PictureType::png ? write_png : write_jpeg),
        options_(options),
        names_(std::move(names)),
        staging_(names_.of(0)) {}

  [[nodiscard]] unsigned concurrency() const override {
    constexpr unsigned kMostWriters = 16;  // each holds a frame in memory
    return std::min(options_.threads, kMostWriters);
  }

  void prepare(std::size_t frame, Pixels pixels) const override {
    File file = File::create(staged(frame), names_.of(frame));
    write_(file, options_.format, pixels);
    file.close();
  }

  void commit(std::size_t frame, Pixels /*pixels*/, const Monitor& /*monitor*/) override {
    if (names_.numbered()) publish(frame);
  }

  void finish(const Monitor& /*monitor*/) override {
    if (!names_.numbered()) publish(0);
  }

 private:
  [[nodiscard]] fs::path staged(std::size_t frame) const {
    return staging_.folder() / std::to_string(frame);
  }

  void publish(std::size_t frame) const {
    staging_.publish(staged(frame), names_.of(frame), options_.overwrite);
  }

  decltype(&write_png) write_;
  SinkOptions options_;
  FrameNames names_;
  Staging staging_;
};

}  // namespace

std::unique_ptr<Encoder> open_pictures(PictureType type, const SinkOptions& options,
                                       const Monitor& monitor) {
  FrameNames names(options);
  for (std::size_t frame = 0; frame < options.frame_count; ++frame) {
    monitor.throw_if_cancelled();
    require_free_for_file(names.of(frame), options.overwrite);
  }
  return std::make_unique<PictureEncoder>(type, options, std::move(names));
}

}  // namespace lodestream::output
