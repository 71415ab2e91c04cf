#pragma once

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// GCC copies some shared variables, such as the address of a Fortran array, into a parallel region's data and back
/// out. This drops the way back for those that `body`, the only parallel region of `main`, does not change.
void drop_idle_write_backs(Body& main, const Body& body);

}  // namespace doorbell::ptx
