#include "simulator/device/packet_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/device/dispatch.h"

namespace doorbell::sim {
namespace {

hsa_fence_scope_t scope_at(uint16_t header, unsigned offset) {
  const unsigned scope = header >> offset & 3;
  if (scope > HSA_FENCE_SCOPE_SYSTEM) throw Fault(Fault::Kind::packet, "a packet has a fence of no known scope");
  return static_cast<hsa_fence_scope_t>(scope);
}

hsa_fence_scope_t acquire_of(uint16_t header) { return scope_at(header, HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE); }

/// Null if it has none.
const char* flaw_of(const Dispatch& dispatch) {
  const hsa_kernel_dispatch_packet_t& packet = dispatch.packet;
  if (reinterpret_cast<uint64_t>(packet.kernarg_address) % 16 != 0) return "its arguments are not aligned to 16 bytes";
  if (packet.kernel_object % sizeof(KernelDescriptor) != 0) return "its descriptor is not aligned to 64 bytes";
  if (packet.reserved0 != 0) return "a reserved field is not zero";
  if (packet.private_segment_size < dispatch.descriptor.private_segment_size)
    return "it gives less stack than the kernel declares";
  if (packet.group_segment_size < dispatch.descriptor.group_segment_size)
    return "it gives less team-local memory than the kernel declares";
  return nullptr;
}

}  // namespace

void PacketRules::check(const Dispatch& dispatch) {
  const uint16_t header = dispatch.packet.header;
  const hsa_fence_scope_t acquire = acquire_of(header);
  const bool follows_in_order = header >> HSA_PACKET_HEADER_BARRIER & 1;
  const char* flaw = flaw_of(dispatch);
  if (may_be_stale_ && acquire != HSA_FENCE_SCOPE_SYSTEM)
    flaw = "with no acquire at system scope, it may miss what the host or another queue wrote";
  else if (follows_in_order && std::min(acquire, released_) == HSA_FENCE_SCOPE_NONE)
    flaw = "with no fence on each side, it may miss what the kernel before it wrote";
  if (flaw) throw Fault(Fault::Kind::packet, fmt::format("the packet for {} is wrong: {}", dispatch.title(), flaw));
  may_be_stale_ = false;
  released_ = HSA_FENCE_SCOPE_NONE;
  end_packet(header, dispatch.packet.completion_signal);
}

void PacketRules::check(const hsa_barrier_and_packet_t& barrier) {
  may_be_stale_ = acquire_of(barrier.header) != HSA_FENCE_SCOPE_SYSTEM;
  end_packet(barrier.header, barrier.completion_signal);
}

void PacketRules::end_packet(uint16_t header, hsa_signal_t completion) {
  released_ = std::max(released_, scope_at(header, HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE));
  if (!completion.handle) return;
  if (released_ != HSA_FENCE_SCOPE_SYSTEM)
    throw Fault(Fault::Kind::packet,
                "a packet signals with no release at system scope, so whoever waits may miss what a kernel wrote");
  may_be_stale_ = true;
}

}  // namespace doorbell::sim
