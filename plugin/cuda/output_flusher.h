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

 private:
  struct Printer {
    Ticket ticket;
    EventHandle event;
  };

  void flush(Ticket ticket);

  const Context& context_;
  std::atomic<Ticket> oldest_ = ~Ticket{0};
  std::mutex mutex_;
  std::deque<Printer> printers_;
  std::vector<EventHandle> spare_events_;
};

}  // namespace doorbell::cuda
