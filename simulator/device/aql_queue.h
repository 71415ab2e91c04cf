#pragma once

#include <hsa/amd_hsa_signal.h>

#include <condition_variable>

#include "simulator/device/dispatch.h"
#include "simulator/device/packet_rules.h"
#include "simulator/device/queue.h"

namespace doorbell::sim {

class Scheduler;

/// The packet processor of a compute queue. As on hardware, packets overlap unless their barrier bit is set, and
/// a slot is handed back as its packet starts.
class AqlQueue final : public Queue, private Dispatch::Owner {
 public:
  AqlQueue(Gpu& gpu, const Ring& ring, uint64_t& doorbell, Scheduler& scheduler);

  void stop() override;

 private:
  bool advance(uint64_t end) override;
  void report(const Fault& fault) override;

  void finished(Dispatch& dispatch) override;
  void failed(const Fault& fault) override { fail(fault); }
  bool stopped() const override { return stopped_; }

  std::byte* slot(uint64_t index) const;
  /// Whether the packet was taken up; a barrier is not until its condition holds.
  bool launch(uint16_t header);
  bool is_open(const hsa_barrier_and_packet_t& barrier, bool needs_all) const;
  /// Asks ROCr for scratch memory, as the firmware does, unless the queue has enough.
  bool has_scratch(const Dispatch& dispatch);
  void release_slot();
  void complete(hsa_signal_t signal, uint64_t started);
  void interrupt(const amd_signal_t& signal) const;
  /// Not zero while the queue waits for ROCr.
  amd_signal_t& inactive_signal() const;
  void tell_rocr(int64_t code);

  Scheduler& scheduler_;
  const uint64_t descriptor_address_;
  amd_queue_t& descriptor_;
  uint64_t next_ = 0;
  PacketRules rules_;
  unsigned running_ = 0;
  std::condition_variable drained_;
};

}  // namespace doorbell::sim
