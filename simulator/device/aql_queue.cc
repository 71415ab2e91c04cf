#include "simulator/device/aql_queue.h"

#include <fmt/core.h>

#include "simulator/device/scheduler.h"

namespace doorbell::sim {
namespace {

constexpr uint64_t kPacketBytes = 64;

/// AMD's own packets. The only commands that ROCr sends in the first flush caches.
enum VendorFormat : uint8_t { kCommandBuffer = 1, kBarrierValue = 2 };

struct BarrierValuePacket {
  uint64_t header;
  hsa_signal_t signal;
  int64_t value;
  int64_t mask;
  uint32_t condition;

  bool holds_for(int64_t current) const {
    current &= mask;
    switch (condition) {
      case HSA_SIGNAL_CONDITION_EQ: return current == value;
      case HSA_SIGNAL_CONDITION_NE: return current != value;
      case HSA_SIGNAL_CONDITION_LT: return current < value;
      default: return current >= value;
    }
  }
};

std::atomic_ref<int64_t> value_of(amd_signal_t& signal) { return std::atomic_ref(const_cast<int64_t&>(signal.value)); }

std::atomic_ref<uint16_t> header_of(std::byte* packet) { return std::atomic_ref(*reinterpret_cast<uint16_t*>(packet)); }

}  // namespace

AqlQueue::AqlQueue(Gpu& gpu, const Ring& ring, uint64_t& doorbell, Scheduler& scheduler)
    : Queue(gpu, ring, doorbell),
      scheduler_(scheduler),
      descriptor_address_(ring.read_index - offsetof(amd_queue_t, read_dispatch_id)),
      descriptor_(gpu.memory.at<amd_queue_t>(descriptor_address_)) {}

void AqlQueue::stop() {
  Queue::stop();
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [&] { return running_ == 0; });
}

std::byte* AqlQueue::slot(uint64_t index) const { return packets_ + index * kPacketBytes % ring_.bytes; }

bool AqlQueue::advance(uint64_t end) {
  const uint64_t first = next_;
  // Producers may reserve more slots than there are, and then wait.
  while (next_ < end && completed_.size() < ring_.bytes / kPacketBytes) {
    const uint16_t header = header_of(slot(next_));
    if ((header & 0xff) == HSA_PACKET_TYPE_INVALID) break;
    if ((header >> HSA_PACKET_HEADER_BARRIER & 1) && running_ > 0) break;
    if (!launch(header)) break;
  }
  return next_ != first;
}

bool AqlQueue::launch(uint16_t header) {
  std::byte* const packet = slot(next_);
  const auto& barrier = *reinterpret_cast<hsa_barrier_and_packet_t*>(packet);
  switch (const unsigned type = header & 0xff) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH: {
      const Dispatch::Origin origin{descriptor_address_, ring_.base + (packet - packets_), next_};
      auto dispatch = std::make_shared<Dispatch>(gpu_, static_cast<Owner&>(*this), origin,
                                                 *reinterpret_cast<hsa_kernel_dispatch_packet_t*>(packet));
      if (gpu_.observer) gpu_.observer->dispatch_began(*dispatch);
      completed_.push_back(false);
      ++next_;
      ++running_;
      scheduler_.submit(std::move(dispatch));
      return true;
    }
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
      if (!is_open(barrier, type == HSA_PACKET_TYPE_BARRIER_AND)) return false;
      break;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (const auto format = static_cast<uint8_t>(packet[2]); format == kCommandBuffer) {
        gpu_.invalidate_code();
      } else if (format == kBarrierValue) {
        const auto& wait = *reinterpret_cast<BarrierValuePacket*>(packet);
        if (wait.signal.handle && !wait.holds_for(value_of(gpu_.memory.at<amd_signal_t>(wait.signal.handle))))
          return false;
      } else {
        throw Fault(Fault::Kind::packet, fmt::format("unknown vendor packet of format {}", format));
      }
      break;
    default: throw Fault(Fault::Kind::packet, fmt::format("unknown packet of type {}", type));
  }
  completed_.push_back(false);
  complete(next_++, barrier.completion_signal, now());
  return true;
}

bool AqlQueue::is_open(const hsa_barrier_and_packet_t& barrier, bool needs_all) const {
  unsigned named = 0, open = 0;
  for (const hsa_signal_t signal : barrier.dep_signal) {
    if (!signal.handle) continue;
    ++named;
    open += value_of(gpu_.memory.at<amd_signal_t>(signal.handle)) == 0;
  }
  return needs_all ? open == named : open > 0;
}

void AqlQueue::finished(Dispatch& dispatch) {
  const std::lock_guard lock(mutex_);
  try {
    if (!stopped_ && gpu_.observer) gpu_.observer->dispatch_ended(dispatch);
    if (!stopped_) complete(dispatch.origin.id, dispatch.packet.completion_signal, dispatch.started);
  } catch (const Fault& fault) {
    fail(fault);
  }
  if (--running_ == 0) drained_.notify_all();
}

void AqlQueue::complete(uint64_t index, hsa_signal_t handle, uint64_t started) {
  uint64_t oldest = next_ - completed_.size();
  completed_[index - oldest] = true;
  for (; !completed_.empty() && completed_.front(); completed_.pop_front()) {
    header_of(slot(oldest)) = HSA_PACKET_TYPE_INVALID;
    read_index_ = ++oldest;
  }

  if (!handle.handle) return;
  amd_signal_t& signal = gpu_.memory.at<amd_signal_t>(handle.handle);
  if (descriptor_.queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) {
    signal.start_ts = started;
    signal.end_ts = now();
  }
  // The host may destroy the signal as soon as its value changes.
  const amd_signal_t before = signal;
  value_of(signal).fetch_sub(1);
  interrupt(before);
}

void AqlQueue::interrupt(const amd_signal_t& signal) const {
  if (signal.event_mailbox_ptr) gpu_.events.set(signal.event_id);
}

void AqlQueue::report(const Fault& fault) {
  // The codes that the firmware and the trap handler leave for ROCr.
  int64_t code = 0;
  switch (fault.kind) {
    case Fault::Kind::unmapped:
    case Fault::Kind::read_only: return Queue::report(fault);
    case Fault::Kind::packet: code = 0x20; break;
    case Fault::Kind::aperture: code = 0x2000'0000; break;
    case Fault::Kind::instruction: code = 0x4000'0000; break;
    case Fault::Kind::trap: code = 0x8000'0000; break;
  }
  amd_signal_t& signal = gpu_.memory.at<amd_signal_t>(descriptor_.queue_inactive_signal.handle);
  value_of(signal) = code;
  interrupt(signal);
}

}  // namespace doorbell::sim
