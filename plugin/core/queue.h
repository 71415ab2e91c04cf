#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "plugin/core/dispatch.h"
#include "plugin/core/memory.h"
#include "plugin/core/shared_stream.h"

namespace doorbell {

/// A place in one queue's order. Tickets rise with each submission, from 1, and any number up to the latest is one; 0
/// is always reached.
using Ticket = std::uint64_t;

/// A region as the device sees it: `in`, then the kernel, then `out`. Any part may be missing. The transfers of one
/// list do not overlap and may happen in any order, by whatever means is fastest.
struct Batch {
  std::span<const Transfer> in;  ///< From pinned memory that is filled already, to the device.
  const KernelDispatch* dispatch = nullptr;
  std::span<const Transfer> out;  ///< From the device to pinned memory.
  /// The caller will wait at once, so latency matters more than throughput.
  bool awaited = true;
};

inline std::size_t total_bytes(std::span<const Transfer> transfers) {
  std::size_t bytes = 0;
  for (const Transfer& transfer : transfers) bytes += transfer.bytes;
  return bytes;
}

/// Core numbers each queue's timestamp queries below this.
inline constexpr unsigned max_queries = 512;

/// When the device started and ended some work, by its own clock, given in nanoseconds of CLOCK_MONOTONIC.
struct Interval {
  std::int64_t start;
  std::int64_t end;
};

/// A back end's in-order queue. When a ticket is reached, everything up to it is complete and visible to the host, to
/// other queues and to foreign code.
///
/// Core lets one thread at a time submit. `reached` and `sleep` are called from any thread, at any time. In steady
/// state nothing here allocates, and a submission blocks only while the queue is full.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual Ticket submit(const Batch& batch) = 0;
  /// By the copy engine. The host's side is pinned.
  virtual Ticket copy(const Transfer& transfer, Route route) = 0;
  /// Within the device, where both sides are known to be live allocations, so that a kernel may make the copy.
  virtual Ticket copy_own_memory(const Transfer& transfer) { return copy(transfer, Route::within_device); }
  /// Whether the driver can stage a copy itself, on the calling thread. Only then is `copy_by_driver` called.
  virtual bool takes_pageable_memory() const { return false; }
  /// Either side may be pageable. It may block until the queue has emptied and the copy is done.
  virtual Ticket copy_by_driver(const Transfer& /*transfer*/) { return 0; }
  virtual Ticket copy_block(const BlockTransfer& transfer, Route route) = 0;
  virtual Ticket fill(DeviceRange range, std::uint8_t value) = 0;

  /// Whether copies would now end much sooner if each found the queue idle.
  virtual bool wants_idle_for_copies() const { return false; }

  /// Makes the next submission wait, on the device, for `ticket` of this device's queue number `queue`.
  virtual void follow(unsigned queue, Ticket ticket) = 0;
  /// For a back end that shares streams. The next submission waits for what the stream holds now.
  virtual void follow_stream(SharedStream& /*stream*/) {}
  /// Whatever the stream is given next waits for what was submitted here so far.
  virtual void precede_stream(SharedStream& /*stream*/) {}
  /// For a back end whose semaphores join streams. What is put there at once comes after the submissions and the
  /// calls of `follow` so far, and before the next submission.
  virtual void* native_stream() { return nullptr; }

  /// For a back end that works on the host. The next submission need not start until this thread calls `lend_thread`,
  /// anyone sleeps on it or follows it, or an ordinary one comes behind it.
  virtual void leave_next_to_caller() {}
  /// Does on this thread what was left to it, up to `ticket`, or else has that started. Needs no submission lock.
  virtual void lend_thread(Ticket /*ticket*/) {}

  /// Cheap enough to spin on. Acquires what the device wrote.
  virtual bool reached(Ticket ticket) const = 0;
  /// Gives up the CPU until `ticket` is reached, or for about `limit`, which may be zero. Throws DeviceFault, naming
  /// the kernel and the cause, if the device has faulted.
  virtual void sleep(Ticket ticket, std::chrono::nanoseconds limit) = 0;

  /// Has the device stamp the start and the end of the next submission, which does one thing: transfers or a kernel.
  /// Returns false if it cannot. Called only while tracing, by the thread that submits.
  virtual bool time_next(unsigned /*query*/) { return false; }
  /// Called once, from any thread, when that submission's ticket is reached. Only then is the query used again.
  virtual Interval read_interval(unsigned /*query*/) { return {}; }
};

}  // namespace doorbell
