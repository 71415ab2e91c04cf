#include "plugin/cuda/output_flusher.h"

#include <ctime>

#include "plugin/core/log.h"

namespace doorbell::cuda {
namespace {

using namespace std::chrono_literals;

std::atomic_flag has_warned;

std::chrono::nanoseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// The driver does not say when it has dropped output. But it formats on the calling thread, some five million calls a
/// second, so the time that it takes tells of a backlog that may not have fitted.
template <class Flush>
void watch_backlog(Flush flush) {
  constexpr auto large_backlog = 50ms;
  const std::chrono::nanoseconds start = thread_time();
  flush();
  if (thread_time() - start > large_backlog && !has_warned.test_and_set())
    log(LogLevel::warn,
        "a kernel printed faster than its output could be shown, and NVIDIA's driver may have dropped some");
}

}  // namespace

OutputFlusher::~OutputFlusher() {
  for (const Printer& printer : printers_) api().event_destroy.if_possible(printer.event);
  for (EventHandle event : spare_events_) api().event_destroy.if_possible(event);
  if (side_event_ != nullptr) api().event_destroy.if_possible(side_event_);
  if (side_stream_ != nullptr) api().stream_destroy.if_possible(side_stream_);
}

void OutputFlusher::mark(StreamHandle stream, Ticket ticket) {
  const std::scoped_lock lock(mutex_);
  if (spare_events_.empty()) {
    EventHandle created = nullptr;
    api().event_create(&created, event_without_timing);
    spare_events_.push_back(created);
  }
  api().event_record(spare_events_.back(), stream);
  printers_.push_back({ticket, spare_events_.back()});
  spare_events_.pop_back();
  oldest_.store(printers_.front().ticket, std::memory_order_release);
}

// The lock is held across a wait, but only for kernels that have reported and are leaving the GPU.
void OutputFlusher::flush(Ticket ticket) {
  const std::scoped_lock lock(mutex_);
  context_.enter();
  for (; !printers_.empty() && printers_.front().ticket <= ticket; printers_.pop_front()) {
    // A later kernel's fault is for its own waiter to report.
    watch_backlog([&] { api().event_synchronize.if_possible(printers_.front().event); });
    spare_events_.push_back(printers_.front().event);
  }
  oldest_.store(printers_.empty() ? ~Ticket{0} : printers_.front().ticket, std::memory_order_release);
}

// Synchronising with any new work flushes. Streams share the hardware's queues, so even this one may be held up by the
// kernel, and is synchronised with only once it is known to be done.
void OutputFlusher::drain_by_side_stream() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  if (side_stream_ == nullptr) api().stream_create(&side_stream_, stream_non_blocking);
  if (side_event_ == nullptr) api().event_create(&side_event_, event_without_timing);
  watch_backlog([&] {
    if (api().event_query.unchecked(side_event_) != Result::success) return;
    api().stream_synchronize.if_possible(side_stream_);
    api().event_record.if_possible(side_event_, side_stream_);
  });
}

}  // namespace doorbell::cuda
