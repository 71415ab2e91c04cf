#pragma once

#include <cstddef>
#include <mutex>
#include <unordered_map>

#include "plugin/core/memory.h"
#include "plugin/hsa/system.h"

namespace doorbell::hsa {

/// One GPU's allocations, and its access to other memory. Every member may be called from any thread.
class Memory {
 public:
  Memory(const System& system, const Gpu& gpu) : system_(system), gpu_(gpu) {}

  /// Returns 0 when the memory has run out.
  DeviceAddress allocate(MemoryKind kind, std::size_t bytes);
  void release(MemoryKind kind, DeviceAddress address);
  OwnedMemory allocate_kernargs(std::size_t bytes) const;
  MemoryUsage usage();

  bool is_pinned(const void* host, std::size_t bytes) const;
  DeviceAddress pin(void* host, std::size_t bytes) const;
  bool is_accessible(DeviceRange range);
  /// Lets this GPU reach memory that may be another's. False if the hardware has no such path.
  bool reach(DeviceAddress address) const;

 private:
  OwnedMemory allocate_pinned(std::size_t bytes) const;
  DeviceAddress allocate_migrating(std::size_t bytes) const;
  bool migrates(MemoryKind kind) const { return kind == MemoryKind::managed && system_.migrates_memory; }

  const System& system_;
  const Gpu& gpu_;

  std::mutex mutex_;
  std::unordered_map<DeviceAddress, std::size_t> sizes_;
  std::size_t device_bytes_ = 0;
};

}  // namespace doorbell::hsa
