#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "plugin/core/channel.h"
#include "plugin/core/sharing.h"

namespace doorbell {

/// Orders external semaphores with the work of all of a device's queues. The operations go to one stream of their own,
/// which a queue follows before its next submission, so a device that uses none pays one comparison.
class Gate {
 public:
  explicit Gate(Engine& engine) : engine_(engine) {}

  /// Sessions that end after this come after the wait.
  void wait(ExternalSemaphore& semaphore, std::uint64_t value);
  /// After the device work of the sessions that have ended.
  void signal(ExternalSemaphore& semaphore, std::uint64_t value);

  /// Comes before each submission, under the channel's lock.
  void admit(Channel& channel) {
    const std::uint64_t waits = waits_.load(std::memory_order_acquire);
    if (channel.gate_waits_followed == waits) [[likely]]
      return;
    channel.queue->follow_stream(*stream_);
    channel.gate_waits_followed = waits;
  }

 private:
  /// Null if the driver has none.
  SharedStream* stream();

  Engine& engine_;
  std::mutex making_;
  std::unique_ptr<SharedStream> stream_;
  std::atomic<std::uint64_t> waits_{0};
};

}  // namespace doorbell
