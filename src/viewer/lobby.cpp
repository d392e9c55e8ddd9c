#include "viewer/lobby.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"

namespace lodestream::viewer {

void Lobby::talk(Socket& socket) {
  std::unique_lock lock(mutex_);
  if (tabs_.size() >= kMostTabs) {
    lock.unlock();
    return socket.send_text(error_message({}, "too many tabs show this scene; close one"));
  }
  visited_ = true;
  const auto tab = tabs_.emplace_back(std::make_shared<Tab>(socket));
  if (!announcement_.empty()) tab->say(announcement_);
  for (const std::string& warning : warnings_) tab->say(warning_message(warning));
  lock.unlock();

  post({Event::Kind::came, tab});
  for (std::string text; socket.read(text);) {
    post({Event::Kind::asked, tab, read_request(text), seconds_now()});
  }
  tab->close();
  post({Event::Kind::left, tab});
  lock.lock();
  std::erase(tabs_, tab);
}

// A sender that outruns the drawing is held up, so memory stays bounded.
void Lobby::post(Event event) {
  constexpr std::size_t kMostEvents = 256;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || events_.size() < kMostEvents; });
  if (closed_) return;
  const auto is_view = [&](const Event& each) {
    return each.tab == event.tab && std::holds_alternative<ViewRequest>(each.request.body);
  };
  if (is_view(event) && !events_.empty() && is_view(events_.back())) events_.pop_back();
  events_.push_back(std::move(event));
  changed_.notify_all();
}

void Lobby::announce(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  announcement_ = message;
  if (message.empty()) return;
  for (const auto& tab : tabs_) tab->say(message, "announcement");
}

bool Lobby::warn(std::string_view warning) {
  constexpr std::size_t kMostKept = 16;
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(warnings_, warning) > 0) return false;
  if (warnings_.size() < kMostKept) warnings_.emplace_back(warning);
  for (const auto& tab : tabs_) tab->say(warning_message(warning));
  return true;
}

std::vector<Lobby::Event> Lobby::wait(double until) {
  constexpr double kLongest = 3600;  // the clock cannot count to infinity
  std::unique_lock lock(mutex_);
  const std::chrono::duration<double> patience(std::clamp(until - seconds_now(), 0.0, kLongest));
  changed_.wait_for(lock, patience, [&] { return closed_ || woken_ || !events_.empty(); });
  woken_ = false;
  changed_.notify_all();
  return std::exchange(events_, {});
}

void Lobby::wake() {
  const std::scoped_lock lock(mutex_);
  woken_ = true;
  changed_.notify_all();
}

void Lobby::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace lodestream::viewer
