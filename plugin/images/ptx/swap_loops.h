#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Turns into merges the compare-and-swap loops, and the atomic operations, whose old value nobody wants.
void convert_atomics(Program& program, Definition& function, bool is_openmp);

}  // namespace doorbell::ptx
