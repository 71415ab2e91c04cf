#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "plugin/core/error.h"
#include "plugin/core/memory.h"

namespace doorbell {

/// Finds the owner of the range that holds an address, in constant time and with no lock. Ranges are at least one
/// granule long and need no alignment, so that a granule meets two of them at most. One thread at a time changes it.
template <class Owner, std::size_t granule>
class GranuleMap {
 public:
  GranuleMap() : leaves_(zeroed<Leaf>(leaf_count)) {}
  GranuleMap(const GranuleMap&) = delete;
  ~GranuleMap() {
    for (std::size_t index = 0; index < leaf_count; ++index) std::free(leaves_[index]);
    std::free(leaves_);
  }

  /// A null `owner` takes the range out.
  void assign(DeviceRange range, Owner* owner) {
    const DeviceAddress end = range.address + range.bytes;
    if (end > limit) fail("the driver gave memory at {:#x}, beyond 48 bits", range.address);
    for (DeviceAddress start = range.address / granule * granule; start < end; start += granule) {
      Leaf& leaf = leaves_[start / granule / fan_out];
      if (leaf == nullptr) leaf = zeroed<Granule>(fan_out);
      Granule& entry = leaf.load()[start / granule % fan_out];
      if (start < range.address) {
        entry.high_begin.store(range.address - start, std::memory_order_relaxed);
        entry.high.store(owner, std::memory_order_release);
      } else {
        entry.low_end.store(std::min(end - start, granule), std::memory_order_relaxed);
        entry.low.store(owner, std::memory_order_release);
      }
    }
  }

  Owner* find(DeviceAddress address) const {
    const Granule* const leaf = address < limit ? leaves_[address / granule / fan_out].load() : nullptr;
    if (leaf == nullptr) return nullptr;
    // Each owner is read before its bound, which was written first, so a neighbour on its way in cannot mislead.
    const Granule& entry = leaf[address / granule % fan_out];
    if (Owner* const low = entry.low; low && address % granule < entry.low_end) return low;
    if (Owner* const high = entry.high; high && address % granule >= entry.high_begin) return high;
    return nullptr;
  }

 private:
  struct Granule {
    std::atomic<Owner*> low;   ///< Holds the granule's first byte.
    std::atomic<Owner*> high;  ///< Starts after it.
    std::atomic<std::uint32_t> low_end;
    std::atomic<std::uint32_t> high_begin;
  };
  using Leaf = std::atomic<Granule*>;

  static constexpr std::size_t fan_out = 1 << 16;
  static constexpr DeviceAddress limit = DeviceAddress{1} << 48;
  static constexpr std::size_t leaf_count = limit / granule / fan_out;

  /// From calloc, whose pages cost nothing until they are written.
  template <class T>
  static T* zeroed(std::size_t count) {
    void* const memory = std::calloc(count, sizeof(T));
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<T*>(memory);
  }

  Leaf* leaves_;
};

/// The same, where entering or taking out a range of gigabytes must not take milliseconds.
template <class Owner>
class AddressMap {
 public:
  static constexpr std::size_t granule = 64_KiB;

  void assign(DeviceRange range, Owner* owner) {
    range.bytes < coarse_granule ? fine_.assign(range, owner) : coarse_.assign(range, owner);
  }

  Owner* find(DeviceAddress address) const {
    Owner* const owner = fine_.find(address);
    return owner != nullptr ? owner : coarse_.find(address);
  }

 private:
  static constexpr std::size_t coarse_granule = 32_MiB;

  GranuleMap<Owner, granule> fine_;
  GranuleMap<Owner, coarse_granule> coarse_;
};

}  // namespace doorbell
