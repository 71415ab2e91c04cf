// gfortran reaches a dummy array through pointers, descriptors and bounds of its own, on the stack, and maps them with
// the array. A `nowait` region may start after they are gone, or while the next call's lie at the same address.
#pragma once

#include <span>
#include <vector>

#include "libgomp-shim/mapping/item.h"

namespace doorbell::gcc {

/// A bound looks like a program's own scalar under `defaultmap(to)`, which a predecessor may have yet to write.
bool may_have_bounds(std::span<const mapping::Item> items);

/// Turns those that are not present on the device into private copies, which also lets such regions be chained.
void make_temporaries_private(std::vector<mapping::Item>& items, int device);

}  // namespace doorbell::gcc
