// How many teams and threads one of GCC's kernels gets on an NVIDIA GPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "plugin/core/device_info.h"
#include "plugin/core/kernel.h"
#include "plugin/images/ptx/plan.h"

namespace doorbell {

struct PtxGeometry {
  std::uint32_t teams = 1;
  std::uint32_t warps = 1;
  bool interleaves_warps = false;  ///< As in device::RegionArguments.
  bool suits_dispatcher = false;   ///< Its one block would do as well.
};

struct PtxLimits {
  const DeviceInfo& device;
  const Function& function;

  /// The blocks that the whole device holds at once.
  std::uint32_t resident_blocks(std::uint32_t warps, std::uint32_t dynamic_group_bytes = 0) const;
  /// The same less one multiprocessor, where that is a small part of it.
  std::uint32_t blocks_beside_dispatcher(std::uint32_t warps) const;
  std::uint32_t max_warps() const;
};

/// The size of team that keeps the most workers on the device, where the size is ours to choose.
std::uint32_t preferred_workers(const PtxLimits& limits, const ptx::LeanPlan& plan);
/// How many of a block's lanes may run teams of their own, or 0 for all.
std::uint32_t solo_lane_bound(const ptx::LeanPlan& plan, const LaunchRequest& request);
/// On our runtime, where one of the warps is the initial thread's unless teams are lanes.
PtxGeometry lean_geometry(const PtxLimits& limits, const ptx::LeanPlan& plan, const LaunchRequest& request,
                          std::uint32_t preferred);
/// One wave, with at most this many workers on each multiprocessor.
PtxGeometry limited_geometry(const PtxLimits& limits, const ptx::LeanPlan& plan, std::uint32_t workers_per_unit);
PtxGeometry gcc_runtime_geometry(const PtxLimits& limits, const LaunchRequest& request,
                                 std::uint32_t dynamic_group_bytes);

/// Fills in the gangs, workers and vector length that are 0.
std::array<std::uint32_t, 3> openacc_ptx_geometry(const PtxLimits& limits, std::array<std::uint32_t, 3> dimensions);

}  // namespace doorbell
