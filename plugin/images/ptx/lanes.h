// GCC gives each OpenMP thread a warp, and without `simd` all 32 lanes do the same thing. These rewrites turn a
// parallel region's body into one that a whole worker warp calls, with a thread in each lane.
#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// For one evenly divided loop. Unless the program fixed the number of threads there are as many as iterations, and
/// the lanes take them in turn, so that neighbours touch neighbouring memory. False, with the body's meaning unchanged,
/// if it is not one such loop.
bool spread_over_lanes(Program& program, Definition& body);

/// For any body in which threads wait for each other only at barriers of its own. One that `is_counted` gets more
/// threads than under GCC only by asking for them.
void give_each_lane_a_thread(Program& program, Definition& body, bool is_counted);

}  // namespace doorbell::ptx
