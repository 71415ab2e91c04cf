#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "plugin/core/address_map.h"
#include "plugin/core/backend.h"
#include "plugin/core/lease.h"
#include "plugin/core/mutex.h"
#include "plugin/core/threads.h"
#include "plugin/core/tuning.h"

namespace doorbell {

/// Keeps one kind of a driver's memory between uses. Small items are cut from slabs of one size class each, and larger
/// ones are blocks of their own. All bookkeeping is on the host. Any thread may call any member.
class MemoryPool {
 public:
  using Block = Lease<MemoryPool, DeviceRange>;

  /// With an `idle_limit` of 0, every allocation is the driver's own.
  MemoryPool(Backend& backend, MemoryKind kind, std::size_t idle_limit);
  ~MemoryPool();

  /// Throws OutOfMemory if the driver has none, even after `trim`.
  DeviceAddress allocate(std::size_t bytes);
  /// Throws unless `address` is a live allocation.
  void release(DeviceAddress address);

  Block lease(std::size_t bytes) { return {*this, {allocate(bytes), bytes}}; }
  void put_back(DeviceRange range) noexcept;

  /// The live allocation that holds `address`, at its rounded size.
  std::optional<DeviceRange> allocation_at(DeviceAddress address);
  /// Whether both addresses are known to lie in one allocation of the driver's, so that one copy may span them.
  bool same_extent(DeviceAddress one, DeviceAddress other) const {
    const Extent* const extent = extents_.find(one);
    return extent != nullptr && extent == extents_.find(other);
  }
  void trim();
  /// Trims, unless the driver has `bytes` free.
  void leave_free(std::size_t bytes);
  std::size_t bytes_in_use();

 private:
  struct Extent;
  static constexpr unsigned size_classes = 36;

  struct alignas(cache_line) Shard {
    Mutex mutex;
    std::size_t bytes_in_use = 0;
    /// By size class, those with a free item. The last is used first, and only it stays here when it is empty.
    std::array<std::vector<Extent*>, size_classes> slabs;
  };

  DeviceAddress allocate_item(std::size_t bytes);
  bool release_item(Extent& slab, DeviceAddress address);
  DeviceAddress allocate_unpooled(std::size_t bytes);
  bool release_unpooled(DeviceAddress address);

  Extent& take_extent(std::size_t bytes, std::size_t asked);
  void make_idle(Extent& extent, std::unique_lock<Mutex>& lock);
  void shrink_idle(std::size_t limit, std::unique_lock<Mutex>& lock);
  DeviceAddress allocate_from_driver(std::size_t bytes, std::size_t asked);

  Backend& backend_;
  const MemoryKind kind_;
  const std::size_t idle_limit_;
  AddressMap<Extent> extents_;
  std::array<Shard, tuning::shards> shards_;

  Mutex mutex_;  ///< Guards what follows, and changes to `extents_`. Never held across a call to the driver.
  std::map<DeviceAddress, std::unique_ptr<Extent>> owned_;
  std::vector<Extent*> idle_;  ///< Oldest first.
  std::size_t idle_bytes_ = 0;
  std::size_t block_bytes_in_use_ = 0;
};

}  // namespace doorbell
