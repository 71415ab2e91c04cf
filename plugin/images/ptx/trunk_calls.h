#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// GCC 17 calls routines that tell a tool more than those of earlier releases, and on the device do the same. This
/// puts the earlier calls in their place, which are the ones that the other passes know.
void lower_trunk_calls(Program& program, Definition& function);

}  // namespace doorbell::ptx
