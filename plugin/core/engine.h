#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "plugin/core/backoff.h"
#include "plugin/core/channel.h"
#include "plugin/core/courier.h"
#include "plugin/core/gate.h"
#include "plugin/core/guarded_memory.h"
#include "plugin/core/held_copies.h"
#include "plugin/core/memory_pool.h"
#include "plugin/core/record_pool.h"
#include "plugin/core/shared_state.h"
#include "plugin/core/stager.h"
#include "plugin/core/tracker.h"

namespace doorbell {

/// The parts of one started device, and what they have in common: waiting, running short of memory, and faults.
class Engine {
 public:
  Engine(Device& device, std::unique_ptr<Backend> backend);

  /// Being woken costs more than most regions on a real GPU do. Any other device may need the core for itself.
  Backoff backoff(std::chrono::nanoseconds spin_limit = tuning::long_spin) const {
    return most_spin_ ? Backoff(*most_spin_, true) : Backoff(spin_limit);
  }
  /// One round of a wait for `awaited`, or for another thread if that is a default fence. Throws if the device is lost.
  void pause(Backoff& backoff, Fence awaited) {
    if (const auto slice = backoff.pause(awaited.ticket == 0)) [[unlikely]]
      sleep(awaited, *slice);
  }
  void sleep(Fence awaited, std::chrono::nanoseconds slice);

  /// Programs do give such an address as a copy's host side, and the drivers' copies let them.
  bool is_device_memory(DeviceAddress address) { return memory.allocation_at(address).has_value(); }
  bool needs_staging(DeviceRange host) {
    return !works_on_host && !backend->is_pinned(pointer_to(host.address), host.bytes);
  }

  /// Runs `attempt`, and again each time that more memory could be found for it. The caller holds no lock of core's.
  template <class Attempt>
  auto with_memory(Attempt attempt) {
    for (int round = 0;; ++round) {
      try {
        return attempt();
      } catch (const OutOfMemory&) {
        if (!find_memory(round)) throw;
      }
    }
  }
  /// Frees what Device::allocate gave.
  void release(DeviceAddress address) {
    if (guarded) [[unlikely]]
      return guarded->release(address);
    if (observed()) publish(&Observer::released, {device, {address, 0}});
    memory.release(address);
  }
  void trim();
  void drain();

  bool lost() const { return lost_.load(std::memory_order_relaxed); }
  void throw_if_lost();
  /// Gives up the device, and lets the kernels in flight show what they printed before anyone reports `cause`.
  void lose(std::string_view cause);
  /// Gives up a device of which nothing is left to read.
  void forsake(std::string_view cause);
  /// For a failure that has no caller to be thrown to.
  [[noreturn]] void die(std::string_view cause);

  // Each part may use those above it for as long as it lives.
  Device& device;
  const std::unique_ptr<Backend> backend;
  const bool works_on_host = backend->works_on_host();
  const std::size_t max_small_copy = works_on_host ? tuning::max_small_copy_on_host : tuning::max_small_copy;
  MemoryPool memory;
  const std::unique_ptr<GuardedMemory> guarded;  ///< Under `--check`, what the program's allocations come from.
  MemoryPool pinned;
  ChannelSet channels;
  SharedStateOrder shared_state;
  Stager stager;
  HeldCopies held;
  RecordPool records;
  Tracker tracker;
  Courier courier;
  Gate gate{*this, channels};

 private:
  bool find_memory(int round);

  const std::optional<std::chrono::nanoseconds> most_spin_;  ///< For a device that works on the host's cores.
  std::atomic<bool> lost_{false};
  std::recursive_mutex losing_;  ///< Guards `cause_`. Recursive, since a Service may end the process.
  std::string cause_;
};

}  // namespace doorbell
