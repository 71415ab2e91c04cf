// A team's state in our runtime for GCC's OpenMP kernels. All of it is in shared memory, so kernels may overlap freely.
//
// The functions named doorbell_PLACE_NAME are the table of what this runtime offers: when an image is loaded, a call to
// NAME from code that runs in PLACE is bound to that function, or else to doorbell_any_NAME. PLACE is `initial` (the
// team's initial thread, outside any parallel region), `worker` (inside one) or `solo` (in a team that is one lane, and
// has none of this state). A kernel that needs any other part of libgomp's state keeps GCC's runtime.
#pragma once

#include "plugin/device/delivery.h"
#include "plugin/device/gcc_abi.h"

namespace doorbell::device {

/// Iterations `first`, `first + step`, ... that workers claim as they go.
struct Loop {
  uint64_t first;
  uint64_t step;
  uint64_t count;
  uint64_t chunk;
  uint64_t end;  ///< As the program gave it: `lastprivate` compares with this.
};

struct Team {
  uint32_t number;
  uint32_t count;
  uint32_t thread_limit;  ///< 0: none was asked for.

  // The parallel region under way. The initial thread writes these before the workers start.
  void* data;
  uint32_t body;     ///< 0 sends the workers home.
  uint32_t threads;  ///< Where a thread is a warp.
  uint32_t lanes;    ///< Where a thread is a lane.
  uint32_t asked;    ///< The number of threads that the program asked for or limited it to, or 0.
  /// Iterations claimed, over all the region's loops, `sections` and `single` constructs in their order.
  uint64_t claimed;
  /// Per worker, the iterations of the constructs that it has left.
  uint64_t passed[32];
};

extern "C" {
extern DEVICE_SHARED Team doorbell_team;
void doorbell_initial_GOMP_parallel(uint64_t body, void* data, uint32_t threads, uint32_t flags);
void doorbell_worker_GOMP_barrier();
}

DEVICE_INLINE Team& team() { return generic(doorbell_team); }
DEVICE_INLINE const RegionArguments& region_arguments() {
  return *reinterpret_cast<const RegionArguments*>(envelope().words);
}
DEVICE_INLINE uint32_t limited(uint32_t threads, uint32_t limit) { return limit == 0 ? threads : min(threads, limit); }
DEVICE_INLINE uint32_t workers() { return warps() - 1; }
DEVICE_INLINE uint32_t worker() { return warp() - 1; }

}  // namespace doorbell::device
