#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "simulator/device/gpu.h"
#include "simulator/fault.h"

namespace doorbell::sim {

/// A ring of packets in the program's memory, with a doorbell that the program stores to.
class Queue {
 public:
  /// The GPU's addresses of the ring and of its two indices.
  struct Ring {
    uint64_t base;
    uint64_t bytes;
    uint64_t read_index;
    uint64_t write_index;
  };

  /// Throws a Fault if the GPU cannot reach the ring.
  Queue(Gpu& gpu, const Ring& ring, uint64_t& doorbell);
  virtual ~Queue() = default;

  /// Takes up whatever packets are ready, unless another thread is at it. Returns whether there were any.
  bool poll();

  /// Returns once nothing that came from the queue is running.
  virtual void stop();

 protected:
  /// Called with `mutex_` held. `end` is the write index as of the last ring of the doorbell.
  virtual bool advance(uint64_t end) = 0;
  /// Tells the host as the driver would.
  virtual void report(const Fault& fault);

  /// Stops the queue for good. Only the first fault is printed.
  void fail(const Fault& fault);

  Gpu& gpu_;
  const Ring ring_;
  std::byte* const packets_;
  const std::atomic_ref<uint64_t> read_index_;
  std::mutex mutex_;
  std::atomic<bool> stopped_ = false;

 private:
  const std::atomic_ref<uint64_t> write_index_, doorbell_;
  uint64_t end_ = 0;
};

}  // namespace doorbell::sim
