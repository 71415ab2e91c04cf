#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "plugin/core/memory_pool.h"

namespace doorbell {

class Device;

/// Allocates for `--check`: with unused space on either side, and without reusing an address soon, so that a stray
/// access meets nothing else of the program's. It publishes the events of its allocations. Any thread may call it.
class GuardedMemory {
 public:
  GuardedMemory(Device& device, MemoryPool& pool) : device_(device), pool_(pool) {}

  DeviceAddress allocate(std::size_t bytes);
  /// Throws unless `address` is a live allocation.
  void release(DeviceAddress address);
  std::optional<DeviceRange> allocation_at(DeviceAddress address);
  /// Gives all released memory back to the pool.
  void trim();

 private:
  struct Allocation {
    DeviceRange range;
    std::size_t guard;

    std::size_t footprint() const { return range.bytes + 2 * guard; }
  };

  void recycle_down_to(std::size_t bytes);

  Device& device_;
  MemoryPool& pool_;
  std::mutex mutex_;
  std::map<DeviceAddress, Allocation, std::greater<>> live_;
  std::size_t live_guard_bytes_ = 0;
  std::deque<Allocation> released_;  ///< Oldest first.
  std::size_t released_bytes_ = 0;
};

}  // namespace doorbell
