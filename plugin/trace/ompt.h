// OMPT's device callbacks, for a tool that LLVM's host runtime has started or, with GCC's, that we start.
#pragma once

#include "plugin/core/api.h"

namespace doorbell {
class Device;
}  // namespace doorbell

namespace doorbell::trace {

/// Takes the callbacks of libomp's tool, if it has one. This starts libomp, which asks us for the number of devices, so
/// the caller holds no lock.
DOORBELL_API void connect_to_libomp_tool();

/// Whether the tool has a callback for a device's start, which it otherwise gets at that device's first use.
DOORBELL_API bool tool_awaits_devices();
DOORBELL_API void introduce_to_tool(Device& device, int number);

/// Where libomp is absent: looks in the process, then in OMP_TOOL_LIBRARIES.
void look_for_ompt_tool();

}  // namespace doorbell::trace
