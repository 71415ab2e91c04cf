#pragma once

#include <cstddef>
#include <cstdint>

#include "plugin/core/api.h"
#include "plugin/core/device.h"
#include "plugin/core/kernel.h"

namespace doorbell {

class Record;

/// Called once, when a detached session is complete, on core's completion thread or on a thread in Device::wait or
/// Device::drain, and after those of the sessions that it follows. It holds none of core's locks and may open sessions.
struct Completion {
  void (*call)(void* context) = nullptr;
  void* context = nullptr;
};

/// One construct's work on one device: copies in, at most one kernel, copies out. Operations take effect in the order
/// given, but small ones are gathered and submitted whole, with one wait. The session's ephemeral memories are leased
/// from pools and go back when it is complete, so in steady state it never touches the heap.
///
/// It lives on one thread's stack and ends with `run` or `detach`. If it is destroyed before that, what was not yet
/// submitted is dropped.
class DOORBELL_API Session {
 public:
  enum class Urgency {
    /// After the program's own work on the driver's default stream, and after held copies.
    in_order,
    /// On a queue that no kernel can be blocking: for copies made on behalf of a kernel that is waiting for them.
    bypass,
  };

  explicit Session(Device& device, Urgency urgency = Urgency::in_order);
  Session(const Session&) = delete;
  ~Session();

  /// Orders this session after another's device work, with no host round trip, and its copies to the host after the
  /// other's. Comes before any operation, as many times as there are predecessors.
  void after(Fence fence);
  /// Puts the device's work between what the stream holds now and what it is given once the session has ended. The
  /// stream's own rules then order it with the default stream. Comes before any operation.
  void take_place_in(SharedStream& stream);
  /// For a caller that holds a lock of its own throughout. Its threads then share a queue, which stays warm.
  void take_turns();

  /// Device memory that lasts until the session is complete.
  DeviceAddress scratch(std::size_t bytes, std::size_t alignment);
  /// Hands memory from Device::allocate back once the session is complete.
  void release_when_complete(DeviceAddress address);

  /// `from` has been read when this returns.
  void copy_to_device(DeviceAddress to, const void* from, std::size_t bytes);
  /// `from` may be read at any time until the session is complete, so a large copy does not hold up `detach`.
  void stream_to_device(DeviceAddress to, const void* from, std::size_t bytes);
  /// `to` has been written when the session is complete.
  void copy_to_host(void* to, DeviceAddress from, std::size_t bytes);
  /// `source` may be another device with the same driver.
  void copy_from_device(DeviceAddress to, Device& source, DeviceAddress from, std::size_t bytes);
  /// The host's side, if there is one, is ordinary memory. One transfer, not one per row.
  void copy_block(const BlockTransfer& transfer, Route route);
  void fill(DeviceRange range, std::uint8_t value);

  /// `request`, and all that it points to, has been read when this returns. The kernel is prepared at submission.
  void launch(const Kernel& kernel, const LaunchRequest& request);

  /// Submits, and waits until the session is complete.
  void run();
  /// Submits and returns at once. The leases move to a pooled record, which is cleaned up before `completion` is
  /// called. A failure after this point is fatal.
  Fence detach(Completion completion = {});

 private:
  Record* record_;
};

}  // namespace doorbell
