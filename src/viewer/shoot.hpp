#pragma once

#include <atomic>
#include <functional>

#include "viewer/downloads.hpp"
#include "viewer/errand_thread.hpp"
#include "viewer/protocol.hpp"
#include "viewer/tab.hpp"

namespace lodestream::viewer {

/// A screenshot or a film that is being made for a tab.
class Shoot final : Monitor {
 public:
  struct Order {
    Tag tag;
    std::shared_ptr<Tab> tab;
    Scene scene;
    ViewOptions view;
    Movie movie;
    std::string name;
  };

  /// `on_end` is called on `thread`, which like `downloads` must outlive this.
  Shoot(Order order, ErrandThread& thread, Downloads& downloads, std::function<void()> on_end);
  /// Cancels it, and waits.
  ~Shoot() override;
  Shoot(const Shoot&) = delete;
  Shoot& operator=(const Shoot&) = delete;

  [[nodiscard]] const Order& order() const { return order_; }
  void cancel() { cancelled_ = true; }
  /// Its memory has been freed, and `answer` is ready.
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] const std::string& answer() const { return answer_; }

 private:
  [[nodiscard]] std::string run(Downloads& downloads);
  void progress(std::string_view stage, std::uint64_t done, std::uint64_t total) override;
  void warn(std::string_view message) override;
  [[nodiscard]] bool cancelled() const override { return cancelled_; }

  Order order_;
  std::string answer_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> ended_ = false;
  std::future<void> errand_;
};

}  // namespace lodestream::viewer
