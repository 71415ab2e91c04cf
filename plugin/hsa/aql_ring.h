#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "plugin/hsa/api.h"

namespace doorbell::hsa {

/// A hardware queue of AQL packets, with one writer at a time. The owner keeps fewer than `capacity` packets
/// incomplete. That is stricter than minding the read index, and needed: GCC's kernels read their packet as they run.
class AqlRing {
 public:
  static constexpr std::uint32_t capacity = 2048;
  static constexpr std::size_t signals_per_barrier = 5;
  using ErrorHandler = void (*)(hsa_status_t status, hsa_queue_t* queue, void* context);

  AqlRing(hsa_agent_t agent, ErrorHandler on_error, void* context) : api_(api()) {
    // With these two sizes, ROCr finds scratch memory when a kernel first needs it.
    api_.queue_create(agent, capacity, HSA_QUEUE_TYPE_MULTI, on_error, context, UINT32_MAX, UINT32_MAX, queue_.out());
    packets_ = static_cast<hsa_kernel_dispatch_packet_t*>(queue_.get()->base_address);
  }

  hsa_queue_t* native() const { return queue_.get(); }

  /// The next slot, which holds stale contents. It must be published, or the ring stalls for good.
  template <class Packet>
  Packet& reserve() noexcept {
    static_assert(sizeof(Packet) == sizeof *packets_);
    return *reinterpret_cast<Packet*>(&packets_[write_index_++ % capacity]);
  }

  /// From here on the packet is the device's. Each has the barrier bit, so it starts when the one before is complete.
  static void publish(void* packet, hsa_packet_type_t type, hsa_fence_scope_t acquire, hsa_fence_scope_t release,
                      std::uint32_t setup) noexcept {
    const std::uint32_t header = type << HSA_PACKET_HEADER_TYPE | 1 << HSA_PACKET_HEADER_BARRIER |
                                 acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                 release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    std::atomic_ref(*static_cast<std::uint32_t*>(packet)).store(header | setup << 16, std::memory_order_release);
  }

  /// Of `signals`, it waits for as many as it has room for.
  static void publish_barrier(hsa_barrier_and_packet_t& packet, std::span<const hsa_signal_t> signals,
                              hsa_signal_t done, hsa_fence_scope_t scope) noexcept {
    packet.reserved1 = 0;
    for (std::size_t index = 0; index < signals_per_barrier; ++index)
      packet.dep_signal[index] = index < signals.size() ? signals[index] : hsa_signal_t{};
    packet.reserved2 = 0;
    packet.completion_signal = done;
    publish(&packet, HSA_PACKET_TYPE_BARRIER_AND, scope, scope, 0);
  }

  /// Holds back later packets until every one of `signals` is zero.
  void await(std::span<const hsa_signal_t> signals) noexcept {
    for (std::size_t first = 0; first < signals.size(); first += signals_per_barrier)
      publish_barrier(reserve<hsa_barrier_and_packet_t>(), signals.subspan(first), {}, HSA_FENCE_SCOPE_NONE);
  }

  /// Tells the device of everything published. It goes through ROCr, where profilers and debuggers step in.
  void ring_doorbell() const noexcept {
    api_.queue_store_write_index_screlease(queue_.get(), write_index_);
    api_.signal_store_screlease(queue_.get()->doorbell_signal, static_cast<hsa_signal_value_t>(write_index_ - 1));
  }

 private:
  const Api& api_;
  OwnedQueue queue_;
  hsa_kernel_dispatch_packet_t* packets_;
  std::uint64_t write_index_ = 0;
};

}  // namespace doorbell::hsa
