#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "plugin/core/channel.h"
#include "plugin/core/sharing.h"

namespace doorbell {

/// Orders external semaphores with the work of all of a device's queues. The operations go straight into the first
/// queue, and so does the work behind a wait. A queue that waited for another would keep the GPU's time slice from the
/// very API that is to signal.
class Gate {
 public:
  Gate(Engine& engine, ChannelSet& channels) : engine_(engine), channels_(channels) {}

  /// Sessions that end after this come after the wait.
  void wait(ExternalSemaphore& semaphore, std::uint64_t value);
  /// After the device work of the sessions that have ended.
  void signal(ExternalSemaphore& semaphore, std::uint64_t value);

  /// The place just past the latest wait, if the device has yet to get there.
  std::optional<Fence> pending() const {
    const Fence past_wait{0, past_wait_.load(std::memory_order_acquire)};
    return channels_.reached(past_wait) ? std::nullopt : std::optional(past_wait);
  }

 private:
  Engine& engine_;
  ChannelSet& channels_;
  std::atomic<Ticket> past_wait_{0};
};

}  // namespace doorbell
