// GCC gives each OpenMP thread a warp, and without `simd` all 32 lanes do the same thing. Where a parallel region is
// one loop that never looks at its thread number, these rewrites give each lane iterations of its own.
#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Moves the function's frame to the lane's own memory, and makes every lane act for itself.
void make_function_per_lane(Definition& function);

/// Turns a parallel region's body into one that a whole worker warp calls. Unless the program fixed the number of
/// threads there are as many as iterations, and the lanes take them in turn, so that neighbours touch neighbouring
/// memory. False, with the body unchanged, if it is not one such loop.
bool spread_over_lanes(Program& program, Definition& body);

}  // namespace doorbell::ptx
