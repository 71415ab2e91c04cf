#pragma once

#include <array>
#include <vector>

#include "plugin/core/events.h"
#include "plugin/core/mutex.h"
#include "plugin/core/queue.h"

namespace doorbell {

/// Times one queue's submissions for the observers. A query is taken from a free list, and goes back only once its
/// timestamps have been read. When none is left the span is dropped, and the observers are told.
class SpanTimer {
 public:
  explicit SpanTimer(Queue& queue);

  /// `submit` makes one submission and returns its ticket. The caller holds the queue's submission lock.
  template <class Submit>
  Ticket time(const SpanEvent& span, Submit submit) {
    Pending* const pending = arm(span);
    const Ticket ticket = submit();
    if (pending != nullptr) commit(*pending, ticket);
    return ticket;
  }

  /// Publishes every span whose work is complete. Kernels' names are not needed after that.
  void collect();

 private:
  struct Pending {
    SpanEvent span;
    Ticket ticket = 0;
    unsigned query = 0;
    bool stamped = false;  ///< Otherwise the back end has no clock, and the host's stands in.
  };

  Pending* arm(const SpanEvent& span);
  void commit(Pending& pending, Ticket ticket);

  Queue& queue_;
  Mutex mutex_;
  std::vector<unsigned> free_queries_;
  std::optional<unsigned> armed_query_;       ///< Left over if its submission threw.
  std::array<Pending, max_queries> pending_;  ///< A ring, in the queue's order.
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  Timestamp last_end_ = 0;
};

}  // namespace doorbell
