#pragma once

#include <memory>

#include "viewer/pacer.hpp"
#include "viewer/protocol.hpp"
#include "viewer/tab.hpp"

namespace lodestream::viewer {

/// A tab's view of the studio. It decides when the tab gets a status and a frame, and which kind.
/// Times are those of `seconds_now`.
class Guest {
 public:
  /// `studio` must outlive this.
  Guest(engine::Studio& studio, std::shared_ptr<Tab> tab);
  ~Guest() { studio_.remove(seat_); }
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  [[nodiscard]] const std::shared_ptr<Tab>& tab() const { return tab_; }
  /// @throws Error before the first view.
  [[nodiscard]] engine::Studio::Seat seat() const;

  /// @throws Error
  void take(const ViewRequest& view, double time);
  void take(const AckRequest& ack, double time) { pacer_.acknowledged(ack.frame, time); }

  /// Sends what is due, and returns when to call again if nothing else happens. Unless `drawable`,
  /// the studio has not just been evaluated, and only a status is sent.
  [[nodiscard]] double serve(Status status, bool drawable);

 private:
  enum class Shown : std::uint8_t { lossy, lossless, last };

  /// When a frame is due.
  [[nodiscard]] double next_frame(bool loading) const;
  void send_frame(bool loading);

  engine::Studio& studio_;
  std::shared_ptr<Tab> tab_;
  engine::Studio::Seat seat_;
  Pacer pacer_;
  double greeted_at_;

  std::optional<std::uint32_t> input_;
  double input_at_ = 0;
  bool moving_ = false;
  std::string complaint_;

  std::uint32_t frames_ = 0;
  bool input_shown_ = false;
  Shown shown_ = Shown::lossy;
  /// It was at rest when a capture took its geometry, so no coarser picture is to come between.
  bool resuming_ = false;
  double drawn_at_ = 0;
  double draw_seconds_ = 0;

  std::vector<LayerReadout> readouts_;
  std::string status_;
  double status_at_ = 0;
};

}  // namespace lodestream::viewer
