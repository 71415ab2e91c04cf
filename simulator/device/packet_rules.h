// Mistakes in AQL packets that would give wrong results on hardware and right ones here, where there are no caches.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>

namespace doorbell::sim {

class Dispatch;

/// Follows one queue's packets, in order. Each member throws a Fault that names the rule which is broken.
class PacketRules {
 public:
  void check(const Dispatch& dispatch);
  void check(const hsa_barrier_and_packet_t& barrier);

 private:
  void end_packet(uint16_t header, hsa_signal_t completion);

  bool may_be_stale_ = true;  ///< Another agent may have written since the last acquire at system scope.
  /// The widest scope to which the latest kernel's writes have been released.
  hsa_fence_scope_t released_ = HSA_FENCE_SCOPE_SYSTEM;
};

}  // namespace doorbell::sim
