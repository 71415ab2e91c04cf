#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "plugin/core/queue.h"
#include "plugin/cuda/context.h"

namespace doorbell::cuda {

/// The driver prints a kernel's output only when the host synchronises with it, which our waits otherwise never do.
class OutputFlusher {
 public:
  explicit OutputFlusher(const Context& context) : context_(context) {}
  ~OutputFlusher();

  /// Follows the launch of a kernel that prints, before anyone has its ticket to wait for.
  void mark(StreamHandle stream, Ticket ticket);

  /// `ticket` must have been reached on the device.
  void flush_through(Ticket ticket) {
    if (oldest_.load(std::memory_order_acquire) <= ticket) [[unlikely]]
      flush(ticket);
  }

  /// Between the sleeps of a wait. The driver's ring overwrites itself, so this empties it while the kernel runs.
  void drain() {
    if (oldest_.load(std::memory_order_acquire) != ~Ticket{0}) [[unlikely]]
      drain_by_side_stream();
  }

 private:
  struct Printer {
    Ticket ticket;
    EventHandle event;
  };

  void flush(Ticket ticket);
  void drain_by_side_stream();

  const Context& context_;
  std::atomic<Ticket> oldest_ = ~Ticket{0};
  std::mutex mutex_;
  std::deque<Printer> printers_;
  std::vector<EventHandle> spare_events_;
  StreamHandle side_stream_ = nullptr;  ///< Holds nothing but `side_event_`.
  EventHandle side_event_ = nullptr;
};

}  // namespace doorbell::cuda
