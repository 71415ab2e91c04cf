#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// For the simplified function of solo teams. An atomic update whose address does not seem to follow from the iteration
/// is made once for the lanes of a warp that reach it together, where they turn out to agree. The driver does so only
/// for an address that it can prove to be the same, which one of GCC's never is.
void combine_crowded_atomics(Program& program, Body& main);

}  // namespace doorbell::ptx
