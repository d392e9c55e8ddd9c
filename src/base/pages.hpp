#pragma once

#include <cstddef>
#include <span>

namespace lodestream {

/// Memory mapped straight from the system. It starts as zeros, costs nothing until it is touched
/// and goes back at once when destroyed, so that resident memory follows what is really held,
/// which a heap does not promise.
class Pages {
 public:
  /// Memory that will all be written at once comes faster in one piece.
  enum class Touch : bool { later, now };

  Pages() = default;
  /// @throws std::bad_alloc
  explicit Pages(std::size_t size, Touch touch = Touch::later);
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_, size_}; }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace lodestream
