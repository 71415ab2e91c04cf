#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "plugin/core/events.h"

namespace doorbell::trace {

/// The device memory that the program holds, as an observer sees it. The observer does the locking.
class Allocations {
 public:
  struct Usage {
    std::size_t bytes = 0;
    std::size_t peak = 0;
  };

  /// Both return the bytes now in use on the device.
  std::size_t add(const AllocationEvent& event) {
    live_[{&event.device, event.range.address}] = {event.range.bytes, ++count_};
    Usage& usage = usage_[&event.device];
    usage.peak = std::max(usage.peak, usage.bytes += event.range.bytes);
    return usage.bytes;
  }

  std::size_t remove(const AllocationEvent& event) {
    const auto node = live_.extract({&event.device, event.range.address});
    return usage_[&event.device].bytes -= node.empty() ? 0 : node.mapped().bytes;
  }

  /// Tells one use of an address from the next. 0 for memory that was never allocated, such as an image's variables.
  std::uint64_t serial_at(const Device& device, DeviceAddress address) const {
    const auto next = live_.upper_bound({&device, address});
    if (next == live_.begin()) return 0;
    const auto& [key, allocation] = *std::prev(next);
    return key.first == &device && address - key.second < allocation.bytes ? allocation.serial : 0;
  }

  const std::map<const Device*, Usage>& usage() const { return usage_; }

 private:
  struct Allocation {
    std::size_t bytes;
    std::uint64_t serial;
  };

  std::map<std::pair<const Device*, DeviceAddress>, Allocation> live_;
  std::map<const Device*, Usage> usage_;
  std::uint64_t count_ = 0;
};

}  // namespace doorbell::trace
