// How many teams and threads GCC's GCN kernels run with. A thread is a whole wave of 64 lanes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "plugin/core/device_info.h"
#include "plugin/core/module.h"

namespace doorbell {

inline constexpr std::uint32_t gcn_lanes_per_thread = 64;

/// What an image's GCC and the user's GCN_* variables ask of every launch.
struct GcnConvention {
  /// Reads the variables, which an image's constructor may have set, so not before the image is loaded.
  /// Throws an Error for a malformed one.
  static GcnConvention of(unsigned library_version, unsigned device_version, bool loops_over_teams);

  /// A thread's stack for a kernel whose own frames take `needed` bytes.
  std::uint64_t stack_for(std::uint64_t needed) const;

  bool loops_over_teams = false;    ///< From GCC 15, a group runs several teams in turn if it must.
  bool stacks_are_scratch = false;  ///< In GCC 12 the hardware provides them.
  bool has_low_latency_pool = false;
  bool uses_occupancy = true;
  bool logs_launches = false;

  std::uint32_t teams = 0;  ///< Overrides the program's, unless 0.
  std::uint32_t threads = 0;
  std::uint32_t arena_bytes = 64_KiB;  ///< Per team.
  std::uint32_t stack_bytes = 32_KiB;  ///< Per thread, at least.
  std::uint64_t heap_bytes = 100_MiB;
  std::optional<std::uint32_t> low_latency_bytes;
};

struct GcnShape {
  std::uint32_t teams;
  std::uint32_t threads;
};

/// The choices for one kernel on one device.
class GcnGeometry {
 public:
  /// `openacc_dimensions` are the gangs, workers and vector length that were compiled in, where positive.
  /// `stack_bytes` is what each thread takes of the queue's workspace.
  GcnGeometry(const GcnConvention& convention, const DeviceInfo& device, const Function& function,
              const std::array<std::int32_t, 3>& openacc_dimensions, std::uint64_t stack_bytes);

  /// Either may be 0 or negative, to leave it to us.
  GcnShape for_openmp(std::int64_t teams, std::int64_t thread_limit) const;
  GcnShape for_openacc(const std::array<std::uint32_t, 3>& asked) const;
  /// The shared memory that an OpenMP team gets beyond the kernel's own.
  std::uint32_t low_latency_pool(std::uint32_t teams) const;

 private:
  std::uint32_t teams_that_fit(std::uint32_t threads, std::uint32_t arena_bytes) const;

  const GcnConvention& convention_;
  std::uint32_t units_;
  std::uint32_t unit_group_bytes_;
  std::uint32_t own_group_bytes_;
  std::uint64_t workspace_budget_;
  std::uint64_t stack_bytes_;
  std::uint32_t waves_per_unit_;
  std::uint32_t max_threads_;
  std::uint32_t default_threads_;
  std::array<std::int32_t, 3> openacc_dimensions_;
};

}  // namespace doorbell
