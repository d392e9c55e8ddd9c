#include "viewer/guest.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/clock.hpp"
#include "base/fail.hpp"

namespace lodestream::viewer {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Between frames that no input has asked for, which leave the cores to the loaders.
constexpr double kUnaskedInterval = 1.0 / 30;
constexpr double kStatusInterval = 0.1;
// How much longer a lossless frame waits in a drag, and while loads may yet change the picture.
constexpr double kPauseInDrag = 0.4;
constexpr double kPauseInLoading = 1;

}  // namespace

Guest::Guest(engine::Studio& studio, std::shared_ptr<Tab> tab)
    : studio_(studio), tab_(std::move(tab)), seat_(studio.add()), greeted_at_(seconds_now()) {}

engine::Studio::Seat Guest::seat() const {
  if (!input_) fail("send a view first");
  return seat_;
}

void Guest::take(const ViewRequest& view, double time) {
  studio_.aim(seat_, view.outlook);
  if (!view.idle || !input_) studio_.favour(seat_);
  if (!input_ && time > greeted_at_) pacer_.answered(time - greeted_at_);
  input_ = view.input;
  input_at_ = time;
  input_shown_ = resuming_ = false;
  moving_ = view.moving;
  const std::string& complaint = studio_.complaint(seat_);
  if (std::exchange(complaint_, complaint) != complaint && !complaint.empty()) {
    tab_->say(warning_message(complaint));
  }
}

double Guest::next_frame(bool loading) const {
  if (!studio_.ready(seat_) || !pacer_.has_room()) return kNever;
  if (resuming_) return loading ? kNever : 0;
  if (studio_.changed(seat_)) {
    return input_shown_ ? drawn_at_ + std::max(kUnaskedInterval - draw_seconds_, draw_seconds_) : 0;
  }
  if (input_shown_ && shown_ >= (loading ? Shown::lossless : Shown::last)) return kNever;
  return std::max(drawn_at_, input_at_) + pacer_.pause_before_lossless() +
         (moving_ ? kPauseInDrag : 0) + (loading ? kPauseInLoading : 0);
}

void Guest::send_frame(bool loading) {
  const double start = seconds_now();
  const bool lossless = std::exchange(resuming_, false) || !studio_.changed(seat_);
  const engine::Outlook& outlook = studio_.outlook(seat_);
  const auto scaled = [scale = lossless ? 1 : pacer_.scale()](int side) {
    return static_cast<int>(std::ceil(scale * side - 1e-6));
  };
  Picture picture{.number = frames_ + 1,
                  .input = input_.value_or(0),
                  .width = scaled(outlook.width),
                  .height = scaled(outlook.height),
                  .quality = lossless ? 0 : pacer_.quality(),
                  .standing = studio_.holds(seat_)   ? Picture::Standing::held
                              : lossless && !loading ? Picture::Standing::last
                                                     : Picture::Standing::passing};
  picture.memory = tab_->memory_for(picture.width, picture.height);
  if (!studio_.draw(seat_, picture.width, picture.height, picture.pixels())) return;
  ++frames_;
  drawn_at_ = seconds_now();
  picture.draw_seconds = draw_seconds_ = drawn_at_ - start;
  if (!lossless) pacer_.drew(draw_seconds_);
  pacer_.sent(frames_, drawn_at_, lossless);
  input_shown_ = true;
  shown_ = !lossless ? Shown::lossy : loading ? Shown::lossless : Shown::last;
  tab_->show(std::move(picture));
}

double Guest::serve(Status status, bool drawable) {
  if (!input_) return kNever;
  const double now = seconds_now();
  const bool loading = status.frame.state == ViewState::loading;
  if (status.paused) resuming_ = input_shown_ && shown_ == Shown::last;
  const bool frame_is_due = drawable && next_frame(loading) <= now;
  double next = status_at_ + kStatusInterval;
  // The page needs `fit` to make sense of a frame that it gave no camera for.
  if (now >= next || (frame_is_due && !(studio_.changed(seat_) && studio_.outlook(seat_).pose))) {
    if (drawable) readouts_ = studio_.readouts(seat_);
    status.input = *input_;
    status.frame.drawn = drawable ? studio_.elements(seat_) : 0;
    status.fit = studio_.fit(seat_);
    status.layers = readouts_;
    status.layers.resize(studio_.options().layers.size());
    if (std::string text = status_message(status); text != status_) {
      tab_->say(status_ = std::move(text), "status");
      status_at_ = now;
    }
    next = kNever;
  }
  if (frame_is_due) send_frame(loading);
  return drawable ? std::min(next, next_frame(loading)) : next;
}

}  // namespace lodestream::viewer
