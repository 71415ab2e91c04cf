// GCC's registered images, and the choice between serving the process and leaving it to libgomp.
#pragma once

#include "libgomp-shim/gcc/calls.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/images/gcc_image.h"

namespace doorbell::gcc {

/// Leaves the process to libgomp and the plugins, for this reason. Only before the first device call.
void leave_to_libgomp(const char* reason);

bool register_image(const Registration& registration);
bool unregister_image(const Registration& registration);
bool serves();

/// As they stand on the device for the image that holds `region`.
GccDeviceIcvs device_icvs(const mapping::Target& target, void (*region)(void*));

}  // namespace doorbell::gcc
