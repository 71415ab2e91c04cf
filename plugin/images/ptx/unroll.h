#pragma once

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// Puts a deeper unrolling than the driver's ahead of each small counted loop that only reads, so that a lane has more
/// loads in flight. The loop itself takes the last few iterations.
void unroll_reading_loops(Body& body);

}  // namespace doorbell::ptx
