#include "plugin/hsa/stopwatch.h"

#include <algorithm>

#include "plugin/core/events.h"

namespace doorbell::hsa {

Stopwatch::Stopwatch(hsa_agent_t agent, const AqlRing& ring, const Timeline& timeline)
    : agent_(agent), timeline_(timeline) {
  api().amd_profiling_set_profiler_enabled(ring.native(), 1);
  api().amd_profiling_async_copy_enable(true);
  api().system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &ticks_per_second_);
  match_clocks();
}

void Stopwatch::match_clocks() {
  const Timestamp before = timestamp_now();
  api().system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &matched_ticks_);
  matched_nanoseconds_ = before + (timestamp_now() - before) / 2;
}

void Stopwatch::free_next_signal() {
  if (timeline_.last() < Timeline::slots) return;
  const Ticket former = timeline_.last() + 1 - Timeline::slots;
  timeline_.wait(former);
  const std::lock_guard lock(mutex_);
  fetch_through(former);
}

void Stopwatch::include_last(unsigned query, Hardware hardware) {
  const std::lock_guard lock(mutex_);
  pending_.push_back({timeline_.last(), query, hardware});
  queries_[query].last = timeline_.last();
}

void Stopwatch::fetch_through(Ticket ticket) {
  for (; !pending_.empty() && pending_.front().ticket <= ticket; pending_.pop_front()) {
    const Pending& oldest = pending_.front();
    const auto widen = [&query = queries_[oldest.query]](const auto& time) {
      query.start = std::min(query.start, time.start);
      query.end = std::max(query.end, time.end);
    };
    if (oldest.hardware == Hardware::sdma) {
      hsa_amd_profiling_async_copy_time_t time{};
      api().amd_profiling_get_async_copy_time(timeline_.signal_of(oldest.ticket), &time);
      widen(time);
    } else {
      hsa_amd_profiling_dispatch_time_t time{};
      api().amd_profiling_get_dispatch_time(agent_, timeline_.signal_of(oldest.ticket), &time);
      widen(time);
    }
  }
}

Interval Stopwatch::read(unsigned query) {
  const std::lock_guard lock(mutex_);
  fetch_through(queries_[query].last);
  const Query ticks = std::exchange(queries_[query], {});
  // NTP steers the host's clock and not ROCr's.
  if (ticks.end > matched_ticks_ + ticks_per_second_ / 10) match_clocks();
  const auto on_host_clock = [&](std::uint64_t moment) {
    const auto since_match = static_cast<double>(static_cast<std::int64_t>(moment - matched_ticks_));
    return matched_nanoseconds_ + static_cast<std::int64_t>(since_match * 1e9 / static_cast<double>(ticks_per_second_));
  };
  return {on_host_clock(ticks.start), on_host_clock(ticks.end)};
}

}  // namespace doorbell::hsa
