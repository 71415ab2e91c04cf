#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>

#include "plugin/core/queue.h"
#include "plugin/hsa/aql_ring.h"
#include "plugin/hsa/copy_kernels.h"
#include "plugin/hsa/memory.h"
#include "plugin/hsa/stopwatch.h"
#include "plugin/hsa/timeline.h"

namespace doorbell::hsa {

/// For each lane.
inline constexpr std::uint32_t max_private_bytes = 128_KiB - 16;

/// What a device's queues share.
struct QueueContext {
  QueueContext(const System& its_system, const Gpu& its_gpu)
      : system(its_system), gpu(its_gpu), memory(system, gpu), faults(gpu, timelines), kernels(gpu) {}

  const System& system;
  const Gpu& gpu;
  Memory memory;
  Timelines timelines{};
  Faults faults;
  CopyKernels kernels;
};

/// An in-order queue over two engines: a ring of AQL packets, and ROCr's SDMA rings for large copies.
///
/// The whole process shares the SDMA rings, and a copy that waited there for a kernel would hold up every other, those
/// that the kernel itself is waiting for included. So a copy that must follow a packet becomes a packet too.
class HsaQueue final : public Queue {
 public:
  HsaQueue(QueueContext& context, unsigned number);

  Ticket submit(const Batch& batch) override;
  Ticket copy(const Transfer& transfer, Route route) override;
  Ticket copy_block(const BlockTransfer& transfer, Route route) override;
  Ticket fill(DeviceRange range, std::uint8_t value) override;
  void follow(unsigned queue, Ticket ticket) override;
  bool reached(Ticket ticket) const override { return timeline_.reached(ticket); }
  void sleep(Ticket ticket, std::chrono::nanoseconds limit) override { timeline_.sleep(ticket, limit); }
  bool time_next(unsigned query) override;
  Interval read_interval(unsigned query) override { return stopwatch_->read(query); }

 private:
  class Submission;

  static void on_error(hsa_status_t status, hsa_queue_t* ring, void* queue);

  hsa_signal_t open_ticket(Timeline::Work work);
  Ticket close_ticket(Hardware hardware);
  Ticket submit_whole(const Batch& batch);
  Ticket submit_in_parts(const Batch& batch);
  void submit_transfers(std::span<const Transfer> transfers, Route route, std::optional<unsigned> query);
  Ticket copy_by_engine(const Transfer& transfer, hsa_agent_t to, hsa_agent_t from);
  Ticket copy_through_host(const BlockTransfer& transfer);
  bool follows_a_packet() const;

  QueueContext& context_;
  unsigned number_;
  bool fuses_copies_;
  Timeline timeline_;
  OwnedMemory kernargs_;  ///< A block for each of the timeline's slots.
  AqlRing ring_;          ///< Stops before the signals and kernargs go.

  std::unique_ptr<Stopwatch> stopwatch_;
  std::optional<unsigned> query_;  ///< For the next ticket.

  Hardware last_hardware_ = Hardware::packets;
  std::uint32_t followed_queues_ = 0;  ///< A bit for each that the next submission waits for.
  std::array<Ticket, max_queues> followed_{};
};

}  // namespace doorbell::hsa
