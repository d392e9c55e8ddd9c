#include "render/gpu/workshop.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace lodestream::render::gpu {
namespace {

constexpr std::size_t kMostTasks = 1 << 18;
// Enough for one of any struct, which every binding must hold even where it is not used.
constexpr std::uint64_t kLeastBytes = 4096;
// Those of two pictures, and one for counts.
constexpr std::size_t kMostSpareReadbacks = 3;

// Sizes rise in steps of an eighth, so that a scene which grows does not allocate for every frame.
std::uint64_t roomy(std::uint64_t bytes) {
  const std::uint64_t step = std::max(std::bit_floor(bytes) / 8, kLeastBytes);
  return std::max(groups_for(bytes, step) * step, kLeastBytes);
}

}  // namespace

Capacity Capacity::within(std::uint64_t budget) const {
  const auto share = [&](std::uint32_t most, std::uint64_t least, std::uint64_t bytes_each) {
    return static_cast<u32>(
        std::min<std::uint64_t>(most, std::max(least, budget / 4 / bytes_each)));
  };
  Capacity less = *this;
  less.pixels = share(pixels, 1920 * 1080, sizeof(vec4f));
  less.loose_sprites = share(loose_sprites, 1 << 17, 4 * sizeof(vec4f) + 6 * sizeof(u32));
  less.pairs = share(pairs, 1 << 18, 4 * sizeof(u32));
  return less;
}

void Workshop::begin(const Cast& cast, const Memory* textures, const Capacity& capacity) {
  if (std::exchange(capacity_, capacity) != capacity) memories_ = {};
  commands_.clear();
  jobs_.clear();
  tasks_ = cast.cuts;
  cuts_ = tasks_.size();
  textures_ = textures;
  for (std::size_t i = 0; i < kBindings; ++i) grow(static_cast<Binding>(i), 0);
  fill(Binding::items, std::as_bytes(std::span(cast.items)));
}

void Workshop::set_frame(const Frame& frame) {
  submit();
  fill(Binding::frame, std::as_bytes(std::span(&frame, 1)));
}

void Workshop::grow(Binding binding, std::uint64_t bytes) {
  std::unique_ptr<Memory>& own = memory(binding);
  if (own && own->size() >= bytes) return;
  if (binding != Binding::lists) own.reset();
  auto larger = std::make_unique<Memory>(device_, roomy(bytes),
                                         binding <= Binding::job ? Usage::uniform : Usage::storage);
  if (own) device_.submit({{Copy{own.get(), 0, larger.get(), 0, own->size()}}});
  own = std::move(larger);
}

void Workshop::fill(Binding binding, std::span<const std::byte> bytes) {
  grow(binding, bytes.size());
  device_.write(*memory(binding), 0, bytes);
}

void Workshop::reserve(Binding binding, std::uint64_t words) {
  if (memory(binding)->size() >= 4 * words) return;
  submit();
  grow(binding, 4 * words);
}

void Workshop::clear(Binding binding, std::uint64_t words) {
  reserve(binding, words);
  commands_.emplace_back(Copy{nullptr, 0, memory(binding).get(), 0, 4 * words});
}

u32 Workshop::add_tasks(std::span<const Task> tasks) {
  if (tasks_.size() + tasks.size() > cuts_ + kMostTasks) submit();
  tasks_.insert(tasks_.end(), tasks.begin(), tasks.end());
  return static_cast<u32>(tasks_.size() - tasks.size());
}

void Workshop::add_dispatch(const Kernel& kernel, std::span<const std::byte> job,
                            const Memory* geometry, std::array<u32, 2> groups) {
  Pipeline& pipeline = pipelines_[kernel];
  if (pipeline == nullptr) pipeline = device_.pipeline(kernel);
  const std::size_t at = jobs_.size();
  jobs_.resize(at + kJobBytes);
  std::ranges::copy(job, &jobs_[at]);
  commands_.emplace_back(Dispatch{pipeline, static_cast<u32>(at / kJobBytes), geometry, groups});
}

void Workshop::spend(std::uint64_t fragments) {
  fragments_ += fragments;
  if (fragments_ >= capacity_.fragments) submit();
}

void Workshop::submit() {
  if (commands_.empty()) return;
  fill(Binding::job, jobs_);
  fill(Binding::tasks, std::as_bytes(std::span(tasks_)));
  Bindings bindings{};
  std::ranges::transform(memories_, bindings.begin(), [](const auto& own) { return own.get(); });
  if (textures_ != nullptr) bindings[static_cast<std::size_t>(Binding::textures)] = textures_;
  device_.submit(commands_, bindings);
  commands_.clear();
  jobs_.clear();
  tasks_.resize(cuts_);
  fragments_ = 0;
}

Delivery Workshop::fetch(std::uint64_t first_word, std::uint64_t words) {
  const std::uint64_t size = roomy(4 * words);
  const auto spare = std::ranges::find(*readbacks_, size, &Memory::size);
  std::shared_ptr<Memory> readback;
  if (spare == readbacks_->end()) {
    readback = std::make_shared<Memory>(device_, size, Usage::readback);
  } else {
    readback = *spare;
    readbacks_->erase(spare);
  }
  commands_.emplace_back(
      Copy{memory(Binding::lists).get(), 4 * first_word, readback.get(), 0, 4 * words});
  submit();
  return [&device = device_, readback, spares = readbacks_](std::span<std::byte> bytes) {
    device.read(*readback, bytes);
    if (spares->size() == kMostSpareReadbacks) spares->erase(spares->begin());
    spares->push_back(readback);
  };
}

}  // namespace lodestream::render::gpu
