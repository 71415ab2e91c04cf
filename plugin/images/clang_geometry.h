// How many teams and threads a kernel of Clang's gets. One thread is one lane.
#pragma once

#include <cstdint>

#include "plugin/core/device_info.h"
#include "plugin/core/kernel.h"
#include "plugin/core/module.h"

namespace doorbell {

/// The start of the variable `KERNEL_kernel_environment`, which the compiler leaves beside each kernel.
struct ClangKernelConfiguration {
  enum Mode : std::uint8_t {
    bare = 0,     ///< `ompx_bare`: no device runtime, and the geometry is the program's.
    generic = 1,  ///< A team's last wave runs its serial code, and the others wait for parallel regions.
    spmd = 2,     ///< Every thread runs the region. With `generic` too: the optimiser has made it so.
    no_loop = 4,  ///< Each thread runs one iteration at most.
  };

  std::uint8_t uses_state_machine = 0;
  std::uint8_t may_nest = 0;
  std::uint8_t mode = bare;
  std::int32_t min_threads = 0;
  std::int32_t max_threads = 0;
  std::int32_t min_teams = 0;
  std::int32_t max_teams = 0;
  std::int32_t reduction_record_bytes = 0;
  std::int32_t reduction_records = 0;
};

/// OMP_NUM_TEAMS and OMP_TEAMS_THREAD_LIMIT, which bound a region that has no clause. Zero is no bound.
struct TeamBounds {
  std::uint64_t teams = 0;
  std::uint64_t threads = 0;
  bool reuses_teams = true;  ///< Otherwise there are enough that no thread runs two iterations.
};

class ClangGeometry {
 public:
  struct Shape {
    std::uint32_t teams;
    std::uint32_t threads;
  };

  /// `calls_malloc`: the kernel's own code calls CUDA's, whose heap has its usual size.
  ClangGeometry(const DeviceInfo& device, const Function& function, const ClangKernelConfiguration& configuration,
                TeamBounds bounds, bool calls_malloc = false);

  Shape choose(const LaunchRequest& request) const;

 private:
  std::uint32_t choose_threads(const LaunchRequest& request) const;
  std::uint64_t choose_teams(const LaunchRequest& request, std::uint32_t threads) const;
  /// How many teams the whole device holds at once.
  std::uint64_t resident_teams(std::uint32_t threads, std::uint32_t dynamic_group_bytes) const;

  const DeviceInfo& device_;
  const Function& function_;
  ClangKernelConfiguration configuration_;
  TeamBounds bounds_;
  std::uint32_t max_threads_;
  std::uint32_t default_threads_;
  bool uses_occupancy_;
  bool allocates_per_thread_;
};

}  // namespace doorbell
