#include "plugin/core/span_timer.h"

#include <algorithm>
#include <numeric>

namespace doorbell {

SpanTimer::SpanTimer(Queue& queue) : queue_(queue), free_queries_(max_queries) {
  std::iota(free_queries_.rbegin(), free_queries_.rend(), 0);
}

SpanTimer::Pending* SpanTimer::arm(const SpanEvent& span) {
  std::unique_lock lock(mutex_);
  if (!armed_query_) {
    if (free_queries_.empty()) {
      lock.unlock();
      collect();
      lock.lock();
    }
    if (free_queries_.empty()) {
      publish(&Observer::span_dropped, span);
      return nullptr;
    }
    armed_query_ = free_queries_.back();
    free_queries_.pop_back();
  }
  Pending& pending = pending_[tail_ % max_queries];
  lock.unlock();
  pending.span = span;
  pending.query = *armed_query_;
  pending.stamped = queue_.time_next(pending.query);
  pending.span.submitted = timestamp_now();
  return &pending;
}

void SpanTimer::commit(Pending& pending, Ticket ticket) {
  const std::lock_guard lock(mutex_);
  pending.ticket = ticket;
  armed_query_.reset();
  ++tail_;
}

void SpanTimer::collect() {
  const std::lock_guard lock(mutex_);
  while (head_ != tail_ && queue_.reached(pending_[head_ % max_queries].ticket)) {
    Pending& pending = pending_[head_ % max_queries];
    SpanEvent& span = pending.span;
    const Interval interval =
        pending.stamped ? queue_.read_interval(pending.query) : Interval{span.submitted, timestamp_now()};
    // The two clocks are matched only to a microsecond or so, and a timeline must not show effect before cause.
    span.start = std::max({interval.start, span.submitted, last_end_});
    span.end = pending.stamped ? span.start + std::max<Timestamp>(interval.end - interval.start, 0) : interval.end;
    last_end_ = span.end;
    publish(&Observer::span_finished, span);
    free_queries_.push_back(pending.query);
    ++head_;
  }
}

}  // namespace doorbell
