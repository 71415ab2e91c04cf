#pragma once

#include "libgomp-shim/mapping/devices.h"
#include "plugin/images/gcc_code.h"

namespace doorbell::gcc {

/// Runs a `target device(ancestor: 1)` region on the host, while its kernel waits.
void run_reverse_offload(mapping::Target& target, void (*region)(void*), const ReverseOffload& request);

}  // namespace doorbell::gcc
