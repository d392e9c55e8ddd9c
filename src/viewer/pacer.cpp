#include "viewer/pacer.hpp"

#include <algorithm>
#include <array>

namespace lodestream::viewer {
namespace {

// Few, since the renderer makes its buffers anew for each.
constexpr std::array kScales = {1.0, 0.8, 0.64, 0.5};
// Drawing may take this much of the 33 ms of a frame. A browser on the same cores needs the rest.
constexpr double kLongestDraw = 0.014;

struct LinkStep {
  int quality;
  std::size_t scale;
  double pause;
};
// Each has about two thirds of the bytes of the one before.
constexpr std::array<LinkStep, 7> kLinkSteps = {{{85, 0, 0.12},
                                                 {70, 0, 0.3},
                                                 {50, 0, 0.5},
                                                 {50, 1, 0.7},
                                                 {45, 2, 1},
                                                 {40, 3, 1.5},
                                                 {22, 3, 2}}};
// How much longer than the round trip a frame may take, and how little shows room for a better one.
constexpr double kSlow = 0.07;
constexpr double kQuick = 0.035;
constexpr int kQuickFramesToRise = 8;

}  // namespace

double Pacer::scale() const {
  return kScales[std::max(draw_step_, kLinkSteps[link_step_].scale)];
}

int Pacer::quality() const {
  return kLinkSteps[link_step_].quality;
}

// A second frame hides a long link or slow drawing. With neither, it would only wait behind the
// first.
bool Pacer::has_room() const {
  constexpr double kShortRoundTrip = 0.02;
  if (unacknowledged_.size() != 1) return unacknowledged_.empty();
  return round_trip_ > kShortRoundTrip || draw_seconds_ > 1.5 * kLongestDraw ||
         unacknowledged_.back().frame == last_lossless_;
}

double Pacer::pause_before_lossless() const {
  return kLinkSteps[link_step_].pause;
}

void Pacer::drew(double seconds) {
  // One frame that the system held up says little.
  draw_seconds_ += 0.25 * (std::min(seconds, 2.5 * kLongestDraw) - draw_seconds_);
  const std::size_t before = draw_step_;
  if (draw_seconds_ > kLongestDraw && draw_step_ + 1 < kScales.size()) ++draw_step_;
  if (draw_seconds_ < 0.6 * kLongestDraw && draw_step_ > 0) --draw_step_;
  if (draw_step_ != before) draw_seconds_ = 0.8 * kLongestDraw;
}

void Pacer::sent(std::uint32_t frame, double time, bool lossless) {
  const bool behind = !unacknowledged_.empty() && unacknowledged_.back().frame == last_lossless_;
  unacknowledged_.push_back({frame, time, !lossless && !behind});
  if (lossless) last_lossless_ = frame;
}

void Pacer::answered(double seconds) {
  round_trip_ = std::min(round_trip_, seconds);
}

void Pacer::acknowledged(std::uint32_t frame, double time) {
  while (!unacknowledged_.empty() && unacknowledged_.front().frame <= frame) {
    const Sent sent = unacknowledged_.front();
    unacknowledged_.pop_front();
    answered(time - sent.time);
    if (!sent.telling) continue;
    const double delay = time - sent.time - round_trip_;
    slow_frames_ = delay > kSlow ? slow_frames_ + 1 : 0;
    quick_frames_ = delay < kQuick ? quick_frames_ + 1 : 0;
    if (slow_frames_ >= 2) step_link(link_step_ + (delay > 3 * kSlow ? 3 : 1));
    if (quick_frames_ >= kQuickFramesToRise && link_step_ > 0) step_link(link_step_ - 1);
  }
}

void Pacer::step_link(std::size_t to) {
  link_step_ = std::min(to, kLinkSteps.size() - 1);
  slow_frames_ = quick_frames_ = 0;
  for (Sent& sent : unacknowledged_) sent.telling = false;
}

}  // namespace lodestream::viewer
