#include "simulator/device/aql_queue.h"

#include <fmt/core.h>

#include "simulator/device/scheduler.h"

namespace doorbell::sim {
namespace {

constexpr uint64_t packet_bytes = 64;

/// What the firmware tells ROCr about scratch memory, and the property by which ROCr asks for a large block back.
constexpr int64_t no_scratch_for_wave64 = 1, no_scratch_for_wave32 = 0x400, scratch_is_free = 0x200;
constexpr uint32_t use_scratch_once = 1 << 4;

/// AMD's own packets. The only commands that ROCr sends in the first flush caches.
enum VendorFormat : uint8_t { command_buffer = 1, barrier_value = 2 };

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

std::byte* AqlQueue::slot(uint64_t index) const { return packets_ + index * packet_bytes % ring_.bytes; }

bool AqlQueue::advance(uint64_t end) {
  const uint64_t first = next_;
  while (next_ < end && value_of(inactive_signal()) == 0) {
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
      if (!has_scratch(*dispatch)) return false;
      rules_.check(*dispatch);
      if (gpu_.observer) gpu_.observer->dispatch_began(*dispatch);
      release_slot();
      ++running_;
      scheduler_.submit(std::move(dispatch));
      return true;
    }
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
      if (!is_open(barrier, type == HSA_PACKET_TYPE_BARRIER_AND)) return false;
      rules_.check(barrier);
      break;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (const auto format = static_cast<uint8_t>(packet[2]); format == command_buffer) {
        gpu_.invalidate_code();
      } else if (format == barrier_value) {
        const auto& wait = *reinterpret_cast<BarrierValuePacket*>(packet);
        if (wait.signal.handle && !wait.holds_for(value_of(gpu_.memory.at<amd_signal_t>(wait.signal.handle))))
          return false;
      } else {
        throw Fault(Fault::Kind::packet, fmt::format("unknown vendor packet of format {}", format));
      }
      break;
    default: throw Fault(Fault::Kind::packet, fmt::format("unknown packet of type {}", type));
  }
  const hsa_signal_t completion = barrier.completion_signal;
  release_slot();
  complete(completion, now());
  return true;
}

bool AqlQueue::has_scratch(const Dispatch& dispatch) {
  const uint64_t needed = uint64_t{dispatch.packet.private_segment_size} * dispatch.wave_size();
  if (needed == 0) return true;
  const uint64_t granted =
      uint64_t{descriptor_.compute_tmpring_size >> 12} * (gpu_.target.generation() >= 11 ? 256 : 1024);
  if (needed <= granted) return running_ == 0 || !(descriptor_.queue_properties & use_scratch_once);
  // ROCr takes the old memory away first.
  if (running_ == 0) tell_rocr(dispatch.wave_size() == 32 ? no_scratch_for_wave32 : no_scratch_for_wave64);
  return false;
}

void AqlQueue::release_slot() {
  header_of(slot(next_)) = HSA_PACKET_TYPE_INVALID;
  read_index_ = ++next_;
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
    if (!stopped_ && dispatch.packet.private_segment_size && (descriptor_.queue_properties & use_scratch_once))
      tell_rocr(scratch_is_free);
    if (!stopped_) complete(dispatch.packet.completion_signal, dispatch.started);
  } catch (const Fault& fault) {
    fail(fault);
  }
  if (--running_ == 0) drained_.notify_all();
}

void AqlQueue::complete(hsa_signal_t handle, uint64_t started) {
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
  tell_rocr(code);
}

amd_signal_t& AqlQueue::inactive_signal() const {
  return gpu_.memory.at<amd_signal_t>(descriptor_.queue_inactive_signal.handle);
}

void AqlQueue::tell_rocr(int64_t code) {
  value_of(inactive_signal()) = code;
  interrupt(inactive_signal());
}

}  // namespace doorbell::sim
