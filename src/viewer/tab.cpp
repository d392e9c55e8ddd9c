#include "viewer/tab.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/clock.hpp"
#include "base/jpeg.hpp"
#include "output/picture_codecs.hpp"

namespace lodestream::viewer {
namespace {

// A page that lets more pile up is not reading.
constexpr std::size_t kMostLetters = 1024;

struct FrameHeader {
  std::uint32_t number;
  std::uint32_t input;
  std::uint16_t width;
  std::uint16_t height;
  bool lossless;
  Picture::Standing standing;
  std::uint16_t milliseconds;
};
static_assert(sizeof(FrameHeader) == 16);

}  // namespace

Tab::Tab(Socket& socket) : socket_(socket), thread_([this] { deliver(); }) {}

void Tab::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    posted_.notify_one();
  }
  socket_.cut();
  thread_.join();
}

void Tab::say(std::string message, std::string_view topic) {
  post({std::move(message), std::string(topic)});
}

void Tab::show(Picture picture) {
  post({{}, {}, std::move(picture)});
}

Pages Tab::memory_for(int width, int height) {
  const std::size_t size = std::size_t{3} * width * height;
  const std::scoped_lock lock(mutex_);
  Pages spare = std::exchange(spare_, {});
  return spare.size() >= size ? std::move(spare) : Pages(size);
}

void Tab::post(Letter letter) {
  const std::scoped_lock lock(mutex_);
  if (closed_) return;
  if (letters_.size() >= kMostLetters) return socket_.cut();
  if (!letter.topic.empty()) {
    const auto old = std::find_if(letters_.rbegin(), letters_.rend(), [&](const Letter& each) {
      return each.topic.empty() || each.topic == letter.topic;
    });
    if (old != letters_.rend() && !old->topic.empty()) letters_.erase(std::next(old).base());
  }
  if (letter.text.empty()) {
    newest_ = letter.picture.number;
    std::erase_if(letters_, [](const Letter& old) { return old.text.empty(); });
  }
  letters_.push_back(std::move(letter));
  posted_.notify_one();
}

void Tab::deliver() {
  std::unique_lock lock(mutex_);
  for (;;) {
    posted_.wait(lock, [&] { return closed_ || !letters_.empty(); });
    if (closed_) return;
    Letter letter = std::move(letters_.front());
    letters_.pop_front();
    lock.unlock();
    try {
      letter.text.empty() ? send(letter.picture) : socket_.send_text(letter.text);
    } catch (const std::exception&) {
      socket_.cut();  // for want of memory; the page comes back by itself
    }
    lock.lock();
    if (letter.text.empty()) spare_ = std::move(letter.picture.memory);
  }
}

void Tab::send(const Picture& picture) {
  const double start = seconds_now();
  const output::FrameFormat format{picture.width, picture.height, false};
  std::string message(sizeof(FrameHeader), '\0');
  const auto append = [&](std::span<const std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    if (picture.quality == 0 && (closed_ || newest_ != picture.number)) throw Cancelled();
    message.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  try {
    picture.quality == 0 ? output::encode_png(format, picture.pixels(), append)
                         : append(encode_jpeg(picture.pixels(), format.width, format.height,
                                              {picture.quality, true}));
  } catch (const Cancelled&) {
    return;
  }
  const double seconds = picture.draw_seconds + seconds_now() - start;
  const FrameHeader header{picture.number,
                           picture.input,
                           static_cast<std::uint16_t>(picture.width),
                           static_cast<std::uint16_t>(picture.height),
                           picture.quality == 0,
                           picture.standing,
                           static_cast<std::uint16_t>(std::min(1000 * seconds, 65535.0))};
  std::memcpy(message.data(), &header, sizeof header);
  socket_.send_binary(message);
}

}  // namespace lodestream::viewer
