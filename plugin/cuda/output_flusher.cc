#include "plugin/cuda/output_flusher.h"

namespace doorbell::cuda {

OutputFlusher::~OutputFlusher() {
  for (const Printer& printer : printers_) api().event_destroy.if_possible(printer.event);
  for (EventHandle event : spare_events_) api().event_destroy.if_possible(event);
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
    api().event_synchronize.if_possible(printers_.front().event);
    spare_events_.push_back(printers_.front().event);
  }
  oldest_.store(printers_.empty() ? ~Ticket{0} : printers_.front().ticket, std::memory_order_release);
}

}  // namespace doorbell::cuda
