#pragma once

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// GCC's code has a warp act as one thread. This makes every lane act for itself, with a frame in its own memory.
void make_function_per_lane(Definition& function);

}  // namespace doorbell::ptx
