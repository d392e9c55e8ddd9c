#include "render/gpu/pool.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <utility>

#include <algorithm>
#include <ranges>

#include "render/cover.hpp"

namespace lodestream::render::gpu {
namespace {

constexpr std::uint64_t kFirstArena = 16 << 20;
constexpr std::uint64_t kFerryBytes = 2 << 20;

// Hands the pages of `whole` back to the system, but for those that `kept` touches. Their addresses
// stay, so the buffer's pointers still tell where its planes are.
void discard_pages(std::span<std::byte> whole, std::span<const std::byte> kept) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  const auto first = static_cast<std::size_t>(kept.data() - whole.data());
  const std::size_t end = (first + kept.size() + page - 1) / page * page;
  ::madvise(whole.data(), whole.size(), MADV_NOHUGEPAGE);  // or the system would fill them in again
  ::madvise(whole.data(), first / page * page, MADV_DONTNEED);
  if (end < whole.size()) ::madvise(&whole[end], whole.size() - end, MADV_DONTNEED);
}

}  // namespace

class Pool::Lot final : public Residence {
 public:
  Lot(std::shared_ptr<Pool> pool, const Buffer& buffer)
      : pool_(std::move(pool)), host_(buffer.memory.bytes()), index_(index_of(buffer)) {}
  Lot(const Lot&) = delete;
  Lot& operator=(const Lot&) = delete;
  ~Lot() override { pool_->vacate(*this); }

  [[nodiscard]] std::uint64_t size() const { return host_.size(); }
  [[nodiscard]] std::span<const std::byte> host() const { return host_; }
  void leave_host() const { discard_pages(host_, index_); }

  [[nodiscard]] std::shared_ptr<void> borrow() const override {
    Device& device = pool_->device_;
    Memory readback(device, size(), Usage::readback);
    device.submit({{Copy{&gap.arena->memory, gap.offset, &readback, 0, size()}}});
    device.read(readback, host_);
    return {host_.data(), [this](void*) { leave_host(); }};
  }

  Gap gap;

 private:
  std::shared_ptr<Pool> pool_;
  std::span<std::byte> host_;
  std::span<const std::byte> index_;
};

Pool::Pool(Device& device, std::uint64_t largest_arena)
    : device_(device),
      largest_arena_(std::min(largest_arena, device.largest())),
      textures_(device) {}

std::uint64_t Pool::used() const {
  std::uint64_t bytes = textures_.size();
  for (const Arena& arena : arenas_) bytes += arena.used;
  return bytes;
}

std::uint64_t Pool::allocated() const {
  std::uint64_t bytes = textures_.size();
  for (const Arena& arena : arenas_) bytes += arena.memory.size();
  return bytes;
}

std::uint64_t Pool::room() const {
  return ceiling_ - std::min(ceiling_, allocated());
}

std::vector<Pool::Lot*> Pool::Arena::tenants() const {
  const auto all = std::views::values(lots);
  return {all.begin(), all.end()};
}

Pool::Place Pool::place_of(const Buffer& buffer) {
  const Gap& gap = static_cast<const Lot&>(*buffer.residence).gap;
  return {&gap.arena->memory, static_cast<std::uint32_t>(gap.offset / 4)};
}

void Pool::settle(Lot& lot, const Gap& gap) {
  gap.arena->lots[gap.offset] = &lot;
  gap.arena->used += lot.size();
  lot.gap = gap;
}

void Pool::upload(Lot& lot, const Gap& gap) {
  settle(lot, gap);
  device_.write(gap.arena->memory, gap.offset, lot.host());
  uploaded_ += lot.size();
}

// An arena goes with its last buffer.
void Pool::vacate(Lot& lot) {
  Arena* arena = std::exchange(lot.gap.arena, nullptr);
  if (arena == nullptr) return;
  arena->lots.erase(lot.gap.offset);
  arena->used -= lot.size();
  if (arena->lots.empty()) arenas_.remove_if([&](const Arena& each) { return &each == arena; });
}

Pool::Gap Pool::find_gap(std::uint64_t size, const Arena* except) {
  for (Arena& arena : arenas_) {
    if (&arena == except || arena.free() < size) continue;
    std::uint64_t end = arena.memory.size();
    for (auto lot = arena.lots.rbegin(); lot != arena.lots.rend(); end = lot++->first) {
      const std::uint64_t start = lot->first + lot->second->size();
      if (end - start >= size) return {&arena, start};
    }
    if (end >= size) return {&arena, 0};
  }
  return {};
}

// Moves the first buffers of an arena together, until there is room behind them.
Pool::Gap Pool::open_gap(std::uint64_t size, const Arena* except) {
  Arena* best = nullptr;
  for (Arena& arena : arenas_) {
    if (&arena != except && arena.free() >= (best != nullptr ? best->free() : size)) best = &arena;
  }
  if (best == nullptr) return {};
  if (!ferry_) ferry_ = std::make_unique<Memory>(device_, kFerryBytes);
  std::vector<Command> copies;
  std::uint64_t end = 0;
  for (auto next = best->lots.begin(); next != best->lots.end() && next->first - end < size;) {
    auto entry = best->lots.extract(next++);
    Lot& lot = *entry.mapped();
    for (std::uint64_t done = 0; entry.key() != end && done < lot.size(); done += kFerryBytes) {
      const std::uint64_t part = std::min(lot.size() - done, kFerryBytes);
      copies.emplace_back(Copy{&best->memory, entry.key() + done, ferry_.get(), 0, part});
      copies.emplace_back(Copy{ferry_.get(), 0, &best->memory, end + done, part});
    }
    entry.key() = lot.gap.offset = end;
    end += lot.size();
    best->lots.insert(std::move(entry));
  }
  device_.submit(copies);
  return {best, end};
}

// Each is as large as all before it, as far as the ceiling and the device allow, and takes in a
// remainder that would make a small one.
Pool::Gap Pool::add_arena(std::uint64_t size) {
  std::uint64_t wanted = std::max(allocated(), kFirstArena);
  if (room() < wanted + kFirstArena) wanted = room();
  for (wanted = std::min(wanted, largest_arena_);; wanted /= 2) {
    try {
      return {&arenas_.emplace_back(device_, std::max(size, wanted / 4 * 4)), 0};
    } catch (const DeviceFault& fault) {
      if (fault.cause != DeviceFault::Cause::full || wanted <= std::max(size, kFirstArena / 4))
        throw;
    }
  }
}

// Moves its buffers to other arenas that have room, until it has `free` bytes. False if it has gone
// with its last one.
bool Pool::thin_out(Arena& arena, std::uint64_t free) {
  for (Lot* lot : arena.tenants()) {
    if (arena.free() >= free) break;
    Gap gap = find_gap(lot->size(), &arena);
    if (gap.arena == nullptr) gap = open_gap(lot->size(), &arena);
    if (gap.arena == nullptr) continue;
    device_.submit(
        {{Copy{&arena.memory, lot->gap.offset, &gap.arena->memory, gap.offset, lot->size()}}});
    const bool was_last = arena.lots.size() == 1;
    vacate(*lot);
    settle(*lot, gap);
    if (was_last) return false;
  }
  return true;
}

// The old one goes before the new one is made, for the two together could pass the ceiling.
void Pool::resize(Arena& arena, std::uint64_t size) {
  const std::vector<Lot*> lots = arena.tenants();
  std::vector<std::shared_ptr<void>> loans;
  loans.reserve(lots.size());
  for (const Lot* lot : lots) loans.push_back(lot->borrow());
  for (Lot* lot : lots) vacate(*lot);
  Arena& resized = arenas_.emplace_back(device_, size / 4 * 4);
  for (Lot* lot : lots) upload(*lot, {&resized, resized.used});
}

// Gives up spare room until `bytes` more can be allocated, or none is left.
void Pool::free_up(std::uint64_t bytes) {
  if (allocated() + bytes > ceiling_) textures_.shrink();
  while (allocated() + bytes > ceiling_ && allocated() > used()) {
    Arena& emptiest = *std::ranges::max_element(arenas_, {}, &Arena::free);
    if (!thin_out(emptiest, emptiest.memory.size())) continue;
    const std::uint64_t excess = allocated() + bytes - ceiling_;
    resize(emptiest, emptiest.memory.size() - std::min(excess, emptiest.free()));
  }
}

void Pool::set_ceiling(std::uint64_t bytes) {
  ceiling_ = bytes;
  free_up(0);
}

// Tries the cheapest ways first.
Pool::Gap Pool::make_gap(std::uint64_t size) {
  if (const Gap gap = find_gap(size); gap.arena != nullptr) return gap;
  if (arenas_.empty() || room() >= std::max(size, kFirstArena)) {
    free_up(size);
    return add_arena(size);
  }
  thin_out(*std::ranges::max_element(arenas_, {}, &Arena::free), size);
  if (const Gap gap = open_gap(size); gap.arena != nullptr) return gap;
  free_up(size);
  // Small arenas would multiply, and each takes dispatches of its own.
  Arena& smallest =
      *std::ranges::min_element(arenas_, {}, [](const Arena& each) { return each.memory.size(); });
  if (room() < size || smallest.memory.size() + room() > largest_arena_) return add_arena(size);
  resize(smallest, smallest.memory.size() + room());
  return find_gap(size);
}

void Pool::move_in(Buffer& buffer) {
  if (buffer.kind == ElementKind::mesh) {
    if (const auto& set = static_cast<const MeshBuffer&>(buffer).textures) {
      textures_.hold(set, [this](std::uint64_t bytes) {
        free_up(bytes);
        return room();
      });
    }
  }
  if (buffer.count == 0) return;
  auto lot = std::make_unique<Lot>(shared_from_this(), buffer);
  upload(*lot, make_gap(lot->size()));
  lot->leave_host();
  buffer.residence = std::move(lot);
}

}  // namespace lodestream::render::gpu
