#pragma once

#include <hsa/hsa.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "simulator/device/gpu.h"
#include "simulator/fault.h"

namespace doorbell::sim {

/// The first 64 bytes of a kernel, as its compiler wrote them.
struct KernelDescriptor {
  /// The values that a kernel can ask to find in its first SGPRs, in their order there.
  enum Property : uint16_t {
    scratch_descriptor = 1 << 0,
    packet_address = 1 << 1,
    queue_address = 1 << 2,
    kernarg_address = 1 << 3,
    dispatch_id = 1 << 4,
    scratch_address = 1 << 5,
    private_size = 1 << 6,
    wave32 = 1 << 10,
  };

  FloatMode mode() const { return {static_cast<uint8_t>(resources1 >> 12)}; }
  /// They are counted in fours or eights, by target.
  unsigned most_vgprs() const { return std::min(8 * ((resources1 & 63) + 1), 256U); }
  unsigned user_sgprs() const { return resources2 >> 1 & 31; }
  bool wants_group_id(unsigned axis) const { return resources2 >> (7 + axis) & 1; }
  bool wants_group_info() const { return resources2 >> 10 & 1; }

  uint32_t group_segment_size;
  uint32_t private_segment_size;
  uint32_t kernarg_size;
  uint32_t reserved0;
  int64_t entry_offset;
  uint32_t reserved1[6];
  uint32_t resources1;
  uint32_t resources2;
  uint16_t properties;
  uint16_t reserved2[3];
};
static_assert(sizeof(KernelDescriptor) == 64);

using Extent = std::array<uint32_t, 3>;

/// One kernel launch, from when the queue reads its packet until its last work-group ends.
class Dispatch {
 public:
  /// The queue that the packet came from.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void finished(Dispatch& dispatch) = 0;
    virtual void failed(const Fault& fault) = 0;
    /// Whether the queue has failed or is being destroyed.
    virtual bool stopped() const = 0;
  };

  struct Origin {
    uint64_t queue_address;
    uint64_t packet_address;
    uint64_t id;  ///< The packet's index in its queue.
  };

  /// Throws a Fault if the packet is not valid.
  Dispatch(Gpu& gpu, Owner& owner, const Origin& origin, const hsa_kernel_dispatch_packet_t& packet);

  /// The ID of a work-group that nobody has started.
  std::optional<Extent> claim_group();
  uint64_t claimed_groups() const { return std::min(next_group_.load(std::memory_order_relaxed), group_count); }

  unsigned wave_size() const;
  /// Nothing for ROCr's own copy kernels.
  std::optional<std::string> kernel_name() const;
  /// "kernel NAME", for a message.
  std::string title() const;

  Gpu& gpu;
  Owner& owner;
  const Origin origin;
  const hsa_kernel_dispatch_packet_t packet;
  const KernelDescriptor descriptor;
  const std::shared_ptr<CodeCache> code;
  const Extent grid, group_size;
  const Extent groups;
  const uint64_t group_count;
  const uint64_t started = now();
  std::atomic<uint64_t> instructions = 0;
  std::atomic<uint64_t> scattered_atomics = 0;
  std::atomic<uint64_t> core_time = 0;

 private:
  std::atomic<uint64_t> next_group_ = 0;
};

}  // namespace doorbell::sim
