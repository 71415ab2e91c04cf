#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

#include "plugin/core/backend.h"
#include "plugin/hsa/system.h"

namespace doorbell::hsa {

class Timeline;

/// A device's timelines, by queue number. Null for a queue that does not exist.
using Timelines = std::array<std::atomic<Timeline*>, max_queues>;

/// Takes the faults that ROCr reports on a thread of its own, and keeps the first for the threads that use the device.
class Faults {
 public:
  Faults(const Gpu& gpu, const Timelines& timelines);
  Faults(const Faults&) = delete;
  ~Faults();

  bool any() const { return any_.load(std::memory_order_acquire); }
  /// Throws DeviceFault once there has been one.
  void check() const {
    if (any()) [[unlikely]]
      raise();
  }

  /// `culprits` names what was running.
  void record(std::string_view culprits, std::string_view cause);

 private:
  static hsa_status_t on_system_event(const hsa_amd_event_t* event, void* context);
  [[noreturn]] void raise() const;

  const Gpu& gpu_;
  const Timelines& timelines_;
  std::once_flag recorded_;
  std::string message_;
  std::atomic<bool> any_ = false;
};

}  // namespace doorbell::hsa
