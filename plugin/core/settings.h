// The DOORBELL_* variables, which are all that the libraries read of the user's options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plugin/core/api.h"

namespace doorbell {

enum class DeviceChoice { gpu, sim, automatic };
enum class RuntimeChoice { full, plugin, stock };
enum class LogLevel { error, warn, info, debug };
enum class OffloadPolicy { preferred, mandatory, disabled };

/// What DOORBELL_DISABLE can turn off, by these names with hyphens.
enum class Optimisation {
  pools,           ///< Freed device memory is kept for the next allocation.
  queues,          ///< Host threads and `nowait` regions spread over several queues.
  spin,            ///< A wait spins before it sleeps.
  copy_threads,    ///< Several threads stage a large copy.
  held_copies,     ///< Copies to mappings that nothing has seen yet are gathered.
  chaining,        ///< Dependences are resolved on the device.
  fused_copies,    ///< Kernels move small data, in place of the copy engine.
  resident,        ///< A resident kernel takes single-team regions and small copies.
  device_runtime,  ///< Our device runtime replaces GCC's for the kernels whose needs it meets.
  allocator,       ///< Teams that start on GCC's device runtime stay clear of the device's `malloc`.
  atomics,         ///< Compare-and-swap loops become the device's own atomic operations.
  lanes,           ///< Kernels without `simd` run a thread in every lane.
  solo_teams,      ///< Each iteration of `distribute` is a team of one lane.
  stacks,          ///< Stacks are sized from the kernel's needs.
  stack_checks,    ///< GCC's AMD code checks the stacks that have no bound.
  geometry,        ///< Teams and threads are chosen from occupancy.
  pruning,         ///< Only reachable PTX is compiled.
  cache,           ///< Compiled PTX is kept on disk.
};

struct Settings {
  DeviceChoice device = DeviceChoice::gpu;
  std::vector<std::string> simulated_targets;  ///< From `sim:A,B`. Empty: the program's own target.
  RuntimeChoice runtime = RuntimeChoice::full;
  bool check = false;
  std::string trace;
  bool report = false;
  bool bind_to_rank = false;
  std::uint32_t disabled = 0;             ///< A bit per Optimisation.
  std::uint64_t stack_bytes = 128 << 10;  ///< Per thread, for NVIDIA kernels whose needs cannot be bounded.
  LogLevel log_level = LogLevel::warn;
  OffloadPolicy offload = OffloadPolicy::preferred;  ///< OMP_TARGET_OFFLOAD.
};

/// Reads `NAME=VALUE` strings, up to a null one. An unknown DOORBELL_* name or value throws an Error that lists the
/// right ones.
DOORBELL_API Settings parse_settings(const char* const* environment);

/// The process's settings, read at the first call. Bad ones are fatal.
DOORBELL_API const Settings& settings();

inline bool enabled(Optimisation optimisation) {
  return ((settings().disabled >> static_cast<unsigned>(optimisation)) & 1) == 0;
}

/// The count in another runtime's variable, such as GCN_STACK_SIZE, with an optional K, M or G. Throws if malformed.
DOORBELL_API std::optional<std::uint64_t> environment_count(const char* name);

}  // namespace doorbell
