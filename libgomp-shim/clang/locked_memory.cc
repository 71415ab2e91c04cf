// llvm_omp_target_lock_mem: the program pins memory of its own, so that transfers need no staging.
#include <map>
#include <mutex>
#include <utility>

#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/mapping/devices.h"

namespace doorbell::clang {
namespace {

using mapping::HostAddress;
using mapping::HostRange;

/// Drivers refuse to pin a range twice, so a lock that lies within another only counts.
class LockedRanges {
 public:
  /// Null if the range lies partly outside a locked one, or the driver refuses.
  void* lock(Device& device, HostRange range) {
    const std::lock_guard lock(mutex_);
    auto place = locks_.upper_bound({&device, range.begin});
    if (place == locks_.end() || place->first.first != &device || !place->second.range.overlaps(range)) {
      const DeviceAddress on_device = device.backend().pin(pointer_to(range.begin), range.bytes());
      if (on_device == 0) return nullptr;
      place = locks_.emplace(Key{&device, range.end}, Lock{range, on_device}).first;
    }
    Lock& held = place->second;
    if (!held.range.contains(range)) return nullptr;
    ++held.count;
    return pointer_to(held.on_device + (range.begin - held.range.begin));
  }

  void unlock(Device& device, HostAddress address) {
    const std::lock_guard lock(mutex_);
    const auto place = locks_.upper_bound({&device, address});
    if (place == locks_.end() || place->first.first != &device || address < place->second.range.begin)
      return log(LogLevel::warn, "llvm_omp_target_unlock_mem: {:#x} is not locked", address);
    if (--place->second.count != 0) return;
    device.drain();
    device.backend().unpin(pointer_to(place->second.range.begin));
    locks_.erase(place);
  }

 private:
  struct Lock {
    HostRange range;
    DeviceAddress on_device;
    std::size_t count = 0;
  };
  /// With the range's end, so that one search finds the only candidate for an address.
  using Key = std::pair<const Device*, HostAddress>;

  std::mutex mutex_;
  std::map<Key, Lock> locks_;
};

/// Never destroyed, since programs unlock from exit handlers.
LockedRanges& locked_ranges() {
  static auto* const ranges = new LockedRanges;
  return *ranges;
}

}  // namespace

DOORBELL_ENTRY void* llvm_omp_target_lock_mem(void* host, std::size_t bytes, int device) {
  return guarded([&]() -> void* {
    if (!host || bytes == 0) return nullptr;
    if (mapping::is_host(device)) return host;
    mapping::Target* const target = mapping::find_target(device);
    return target ? locked_ranges().lock(target->device(), {address_of(host), address_of(host) + bytes}) : nullptr;
  });
}

DOORBELL_ENTRY void llvm_omp_target_unlock_mem(void* host, int device) {
  guarded([&] {
    if (mapping::Target* const target = mapping::find_target(device))
      locked_ranges().unlock(target->device(), address_of(host));
  });
}

}  // namespace doorbell::clang
