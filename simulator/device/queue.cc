#include "simulator/device/queue.h"

namespace doorbell::sim {
namespace {

/// Kept in a doorbell between rings. Producers may ring out of order, so only the fact that one rang is of use.
constexpr uint64_t kSilent = UINT64_MAX;

}  // namespace

Queue::Queue(Gpu& gpu, const Ring& ring, uint64_t& doorbell)
    : gpu_(gpu),
      ring_(ring),
      packets_(gpu.memory.range(ring.base, ring.bytes, Use::read)),
      read_index_(gpu.memory.at<uint64_t>(ring.read_index)),
      write_index_(gpu.memory.at<uint64_t>(ring.write_index)),
      doorbell_(doorbell) {
  doorbell_ = kSilent;
}

bool Queue::poll() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || stopped_) return false;
  if (doorbell_ != kSilent) {
    doorbell_ = kSilent;
    end_ = write_index_;
  }
  try {
    return advance(end_);
  } catch (const Fault& fault) {
    fail(fault);
    return false;
  }
}

void Queue::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
}

void Queue::fail(const Fault& fault) {
  if (stopped_.exchange(true)) return;
  gpu_.say(fault.what());
  report(fault);
}

void Queue::report(const Fault& fault) { gpu_.events.report_memory_fault(gpu_.id(), fault); }

}  // namespace doorbell::sim
