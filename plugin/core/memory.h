// The words in which core, the back ends and the callers speak of memory.
#pragma once

#include <cstddef>
#include <cstdint>

namespace doorbell {

/// An address as a device sees it. Pinned host memory has the same address on both sides.
using DeviceAddress = std::uintptr_t;

inline DeviceAddress address_of(const volatile void* pointer) { return reinterpret_cast<DeviceAddress>(pointer); }

template <class T = void>
T* pointer_to(DeviceAddress address) {
  return reinterpret_cast<T*>(address);
}

constexpr std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

constexpr std::size_t operator""_KiB(unsigned long long count) { return count << 10; }
constexpr std::size_t operator""_MiB(unsigned long long count) { return count << 20; }

struct DeviceRange {
  DeviceAddress address = 0;
  std::size_t bytes = 0;
};

inline bool overlap(DeviceRange one, DeviceRange other) {
  return one.address < other.address + other.bytes && other.address < one.address + one.bytes;
}

struct MemoryUsage {
  std::size_t total = 0;
  std::size_t free = 0;
};

enum class MemoryKind {
  device,
  pinned,   ///< Host memory that the device reads and writes coherently, even while a kernel runs.
  managed,  ///< Migrates between host and device.
};

enum class Route { to_device, to_host, within_device, between_devices };

/// A copy between two memories that the device can reach.
struct Transfer {
  DeviceAddress to;
  DeviceAddress from;
  std::size_t bytes;
};

/// A copy of `slices` x `rows` rows of `row_bytes` each.
struct BlockTransfer {
  struct Side {
    DeviceAddress first;  ///< Of the first byte copied.
    std::size_t row_pitch;
    std::size_t slice_pitch;
  };
  Side to;
  Side from;
  std::size_t row_bytes;
  std::size_t rows;
  std::size_t slices;
};

/// Calls `visit` with each row's Transfer.
template <class Visit>
void for_each_row(const BlockTransfer& block, Visit visit) {
  for (std::size_t slice = 0; slice < block.slices; ++slice)
    for (std::size_t row = 0; row < block.rows; ++row) {
      const auto start = [&](const BlockTransfer::Side& side) {
        return side.first + slice * side.slice_pitch + row * side.row_pitch;
      };
      visit(Transfer{start(block.to), start(block.from), block.row_bytes});
    }
}

}  // namespace doorbell
