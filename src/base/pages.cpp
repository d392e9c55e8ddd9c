#include "base/pages.hpp"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace lodestream {

Pages::Pages(std::size_t size, Touch touch) : size_(size) {
  if (size == 0) return;
  const int when = touch == Touch::now ? MAP_POPULATE : MAP_NORESERVE;
  void* mapped =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | when, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(mapped);
  constexpr std::size_t kHugePage = 2 << 20;
  if (size >= 2 * kHugePage) ::madvise(mapped, size, MADV_HUGEPAGE);  // only a hint
}

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Pages::~Pages() {
  if (data_ != nullptr) ::munmap(data_, size_);
}

}  // namespace lodestream
