// What ROCr says of the machine: its GPUs and their memory pools.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plugin/core/device_info.h"
#include "plugin/hsa/api.h"
#include "plugin/images/target_id.h"

namespace doorbell::hsa {

struct Gpu {
  hsa_agent_t agent{};
  hsa_agent_t nearest_cpu{};
  hsa_profile_t profile{};
  DeviceInfo info;
  Processor processor{};
  std::uint32_t simds_per_unit = 0;

  hsa_amd_memory_pool_t device_pool{};   ///< Coarse-grained: coherent only at the fences of packets.
  hsa_amd_memory_pool_t pinned_pool{};   ///< Fine-grained host memory: coherent while a kernel runs.
  hsa_amd_memory_pool_t kernarg_pool{};  ///< Fine-grained and uncached.
  std::vector<hsa_agent_t> peers;        ///< The GPUs that may be granted access to `device_pool`, this one included.

  /// Nothing where ROCr is too old to say.
  std::optional<std::size_t> free_bytes() const;
};

struct System {
  /// ROCr must have been initialised.
  static System discover();

  std::vector<Gpu> gpus;
  std::vector<hsa_agent_t> gpu_agents;
  bool migrates_memory = false;  ///< The kernel driver has shared virtual memory.
};

}  // namespace doorbell::hsa
