#pragma once

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// In GCC's code for `for simd collapse(N)`, a thread that has finished its share still steps through every remaining
/// round of the outer loops, doing nothing. This makes it leave at once. False if some loop looks so and is not proven
/// to be: each thread may then cost as much as the outer loops are long.
bool skip_idle_rounds(Body& body);

/// The same for a thread whose share is one iteration, which the rest of its row is sure to hold.
bool take_one_row(Body& body);

}  // namespace doorbell::ptx
