// OpenMP's device numbers, for the C API, which no compiler's runtime stands in front of.
#pragma once

#include "plugin/core/api.h"
#include "plugin/core/device.h"

namespace doorbell::interop {

/// Null for a number that names no device.
using Numbering = Device* (*)(int number);

/// For a front that numbers the devices itself. Until then they are numbered as libgomp does.
DOORBELL_API void adopt_numbering(Numbering numbering);
DOORBELL_API Device* numbered_device(int number);

}  // namespace doorbell::interop
