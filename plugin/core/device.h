#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include "plugin/core/api.h"
#include "plugin/core/backend.h"

namespace doorbell {

class Engine;

/// A detached session's place in a device's work. A default one is complete. Neither number says anything of order.
struct Fence {
  unsigned queue = 0;
  Ticket ticket = 0;
};

/// One device, shared by every caller in the process and never destroyed. It starts at the first call that needs it,
/// which `info` does not. Every member may be called from any thread.
class DOORBELL_API Device {
 public:
  Device(Driver& driver, unsigned index, DeviceInfo info);
  ~Device();

  const DeviceInfo& info() const { return info_; }
  bool started() const;
  /// After a fault, or in a child of `fork`. Sessions and allocations then throw, and `release`, `trim` and `drain` do
  /// nothing, so that exit handlers leave the device alone.
  bool lost() const;
  /// Whether exit handlers may wait for the device and unload its code. Not if it is lost, if the program has reset it
  /// through the driver, or if `exit` was called by a kernel on the host, which will never end, or by a signal handler,
  /// which may have interrupted any wait or lock of ours.
  bool may_be_tidied();
  Backend& backend();

  /// From the pools, aligned to 256 bytes, or below that size to the next power of two. When memory has run out, even
  /// after the pools gave theirs back, throws OutOfMemory with the bytes asked for, in use and free.
  DeviceAddress allocate(std::size_t bytes);
  /// Nothing in flight may still use the memory; see Session::release_when_complete. Throws for anything but a live
  /// allocation.
  void release(DeviceAddress address);
  /// The live allocation that holds `address`, at the size that the pools rounded it to.
  std::optional<DeviceRange> allocation_at(DeviceAddress address);
  /// Gives idle pool memory and the queues' workspaces back to the driver.
  void trim();
  /// Gives idle pool memory back if the driver is short of memory for loading code.
  void leave_room_for_code();

  /// Each of these is a session of its own, complete on return.
  void copy_to_device(DeviceAddress to, const void* from, std::size_t bytes);
  void copy_to_host(void* to, DeviceAddress from, std::size_t bytes);

  /// A copy to memory whose address no kernel and no routine has seen. `from` is read before this returns, but the
  /// copy may be held back to travel with others. Every later session, and `release`, comes after it.
  void hold_copy_to_device(DeviceAddress to, const void* from, std::size_t bytes);
  /// Likewise for a pointer that the runtime sets. It is never stored if its memory is released first.
  void hold_pointer(DeviceAddress to, DeviceAddress value);
  /// Completes the held copies. Call it before showing a device address to the program. Cheap when there are none.
  void complete_held_copies();

  /// Returns once the fence's session is complete, its copies to the host included, and its Completion has returned.
  /// Meanwhile it serves kernels and calls any session's Completion. Inside a Completion it neither calls nor awaits
  /// one.
  void wait(Fence fence);
  /// The Completion may be yet to run.
  bool is_complete(Fence fence);
  /// Waits for everything submitted so far, and leaves nothing of ours running on the device.
  void drain();

  /// Sessions that end from now on come after a wait on the semaphore. The host waits only if the driver cannot.
  void follow(ExternalSemaphore& semaphore, std::uint64_t value);
  /// Signals the semaphore after the device work of the sessions that have ended.
  void precede(ExternalSemaphore& semaphore, std::uint64_t value);

 private:
  friend class Session;

  /// Starts the device if need be. Throws if it is lost.
  Engine& engine();
  Engine& start();
  /// Null unless the device has started and is not lost.
  Engine* running() const;

  Driver& driver_;
  unsigned index_;
  DeviceInfo info_;
  std::mutex starting_;
  std::atomic<Engine*> engine_{nullptr};
};

}  // namespace doorbell
