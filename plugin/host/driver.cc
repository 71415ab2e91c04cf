#include "plugin/host/driver.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "plugin/core/threads.h"
#include "plugin/host/module.h"
#include "plugin/host/queue.h"

namespace doorbell::host {
namespace {

/// As many as LLVM's runtime offers, so that programs written for it find the devices that they expect.
constexpr unsigned device_count = 4;
constexpr std::size_t alignment = 256;
constexpr std::size_t huge_page = 2_MiB;

std::size_t pages_to_bytes(int name) { return sysconf(name) * sysconf(_SC_PAGESIZE); }

/// Huge pages, where the system gives them only on request, make the first use of a block several times faster.
void* allocate_aligned(std::size_t bytes) {
  const std::size_t boundary = bytes < 2 * huge_page ? alignment : huge_page;
  void* const memory = std::aligned_alloc(boundary, round_up(bytes, boundary));
  if (memory != nullptr && boundary == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

class HostBackend final : public Backend {
 public:
  DeviceAddress allocate(MemoryKind kind, std::size_t bytes) override {
    const DeviceAddress address = address_of(allocate_aligned(bytes));
    if (kind == MemoryKind::pinned && address != 0) {
      const std::lock_guard lock(mutex_);
      pinned_.emplace(address, bytes);
    }
    return address;
  }

  void release(MemoryKind kind, DeviceAddress address) override {
    if (kind == MemoryKind::pinned) {
      const std::lock_guard lock(mutex_);
      pinned_.erase(address);
    }
    std::free(pointer_to(address));
  }

  MemoryUsage memory_usage() override { return {pages_to_bytes(_SC_PHYS_PAGES), pages_to_bytes(_SC_AVPHYS_PAGES)}; }

  bool works_on_host() const override { return true; }

  bool is_pinned(const void* host, std::size_t bytes) override {
    const std::lock_guard lock(mutex_);
    const auto next = pinned_.upper_bound(address_of(host));
    return next != pinned_.begin() && address_of(host) + bytes <= std::prev(next)->first + std::prev(next)->second;
  }

  std::unique_ptr<Module> load(std::span<const std::string_view> parts) override {
    if (parts.size() != 1) fail("the host device loads one shared object at a time, not {}", parts.size());
    return std::make_unique<HostModule>(parts[0]);
  }

  std::unique_ptr<Queue> create_queue(unsigned number) override { return std::make_unique<HostQueue>(queues_, number); }
  bool is_called_from_kernel() override { return HostModule::is_among_callers(); }
  NativeHandles native_handles() override { return {}; }

 private:
  QueueTable queues_{};
  std::mutex mutex_;
  std::map<DeviceAddress, std::size_t> pinned_;
};

class HostDriver final : public Driver {
 public:
  std::vector<DeviceInfo> devices() override {
    utsname system{};
    uname(&system);
    std::vector<DeviceInfo> devices(device_count);
    for (unsigned index = 0; index < device_count; ++index) {
      DeviceInfo& info = devices[index];
      info.name = fmt::format("host processor {}", index);
      info.vendor = "generic";
      info.driver = fmt::format("{} {}", system.sysname, system.release);
      info.target = system.machine;
      info.uid = fmt::format("HOST-{}", index);
      info.memory_bytes = pages_to_bytes(_SC_PHYS_PAGES);
      info.reaches_pageable_memory = true;
      info.compute_units = usable_cores();
      info.clock_hertz = 1'000'000'000;
    }
    return devices;
  }

  std::unique_ptr<Backend> start(unsigned /*index*/) override { return std::make_unique<HostBackend>(); }
};

}  // namespace

std::unique_ptr<Driver> open_driver() { return std::make_unique<HostDriver>(); }

}  // namespace doorbell::host
