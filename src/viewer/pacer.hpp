#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>

namespace lodestream::viewer {

/// Judges how large and how good a tab's moving frames can be, from how long they take to draw and
/// to be acknowledged. Times are in seconds.
class Pacer {
 public:
  /// Of the picture's sides: from a half to 1.
  [[nodiscard]] double scale() const;
  /// For JPEG.
  [[nodiscard]] int quality() const;
  /// Whether another frame may be sent.
  [[nodiscard]] bool has_room() const;
  /// How long input must have stopped before a lossless frame, which holds up those behind it.
  [[nodiscard]] double pause_before_lossless() const;

  /// A moving frame took this long at `scale()`.
  void drew(double seconds);
  void sent(std::uint32_t frame, double time, bool lossless);
  /// Goes for the frames before it too.
  void acknowledged(std::uint32_t frame, double time);
  /// A message without a picture was answered after this long.
  void answered(double seconds);

 private:
  struct Sent {
    std::uint32_t frame;
    double time;
    /// It is a moving frame, at the present step of the link and behind no lossless one.
    bool telling;
  };

  void step_link(std::size_t to);

  std::deque<Sent> unacknowledged_;
  std::uint32_t last_lossless_ = 0;
  double round_trip_ = std::numeric_limits<double>::infinity();
  std::size_t link_step_ = 0;
  int slow_frames_ = 0;
  int quick_frames_ = 0;
  std::size_t draw_step_ = 0;
  double draw_seconds_ = 0;  // smoothed
};

}  // namespace lodestream::viewer
