#pragma once

#include <atomic>
#include <iterator>
#include <map>
#include <mutex>

#include "plugin/core/memory.h"

namespace doorbell::gomp {

/// The variables of images that a device cannot run. Their regions run on the host, so libgomp is given each variable's
/// host address for the device's, and a copy to or from one has nothing to do.
class HostVariables {
 public:
  void add(DeviceRange variable) {
    const std::lock_guard lock(mutex_);
    bytes_[variable.address] = variable.bytes;
    any_ = true;
  }

  void remove(DeviceRange variable) {
    const std::lock_guard lock(mutex_);
    bytes_.erase(variable.address);
  }

  bool hold(const void* pointer) {
    if (!any_.load(std::memory_order_relaxed)) [[likely]]
      return false;
    const std::lock_guard lock(mutex_);
    const auto next = bytes_.upper_bound(address_of(pointer));
    return next != bytes_.begin() && address_of(pointer) - std::prev(next)->first < std::prev(next)->second;
  }

 private:
  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::map<DeviceAddress, std::size_t> bytes_;
};

}  // namespace doorbell::gomp
