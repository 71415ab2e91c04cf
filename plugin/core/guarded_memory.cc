#include "plugin/core/guarded_memory.h"

#include <algorithm>

#include "plugin/core/error.h"
#include "plugin/core/events.h"

namespace doorbell {
namespace {

/// A guard is as long as its allocation, within these limits. It takes addresses, and none of the host's memory.
constexpr std::size_t short_guard = 32_KiB;
constexpr std::size_t long_guard = 64_MiB;
/// Once the guards add up to this, new ones are only as long as the pool's alignment.
constexpr std::size_t guard_budget = 1024_MiB;
constexpr std::size_t least_guard = 256;
/// The latest release is kept even if it is larger.
constexpr std::size_t quarantine_bytes = 64_MiB;

}  // namespace

DeviceAddress GuardedMemory::allocate(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const std::size_t guard =
      live_guard_bytes_ < guard_budget ? round_up(std::clamp(bytes, short_guard, long_guard), 4_KiB) : least_guard;
  // A size that would wrap round is refused as it is.
  const DeviceAddress address = pool_.allocate(std::max(bytes, bytes + 2 * guard)) + guard;
  live_.emplace(address, Allocation{{address, bytes}, guard});
  live_guard_bytes_ += 2 * guard;
  publish(&Observer::allocated, {device_, {address, bytes}, guard});
  return address;
}

void GuardedMemory::release(DeviceAddress address) {
  const std::lock_guard lock(mutex_);
  const auto node = live_.extract(address);
  if (!node) fail("cannot free {:#x}: it was not allocated on this device, or is free already", address);
  const Allocation& allocation = node.mapped();
  publish(&Observer::released, {device_, {address, 0}});
  live_guard_bytes_ -= 2 * allocation.guard;
  recycle_down_to(quarantine_bytes);
  released_.push_back(allocation);
  released_bytes_ += allocation.footprint();
}

std::optional<DeviceRange> GuardedMemory::allocation_at(DeviceAddress address) {
  const std::lock_guard lock(mutex_);
  const auto below = live_.lower_bound(address);
  if (below == live_.end()) return std::nullopt;
  const DeviceRange range = below->second.range;
  return address - range.address < std::max<std::size_t>(range.bytes, 1) ? std::optional(range) : std::nullopt;
}

void GuardedMemory::trim() {
  const std::lock_guard lock(mutex_);
  recycle_down_to(0);
}

void GuardedMemory::recycle_down_to(std::size_t bytes) {
  for (; released_bytes_ > bytes; released_.pop_front()) {
    const Allocation& oldest = released_.front();
    publish(&Observer::recycled, {device_, oldest.range, oldest.guard});
    pool_.release(oldest.range.address - oldest.guard);
    released_bytes_ -= oldest.footprint();
  }
}

}  // namespace doorbell
