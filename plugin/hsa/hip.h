#pragma once

#include <optional>

#include "plugin/core/device_info.h"
#include "plugin/core/sharing.h"

namespace doorbell::hsa {

/// The GPU as HIP knows it. Nothing if HIP_RUNTIME_LIB, or else the system's HIP, is absent or does not see it.
std::optional<ForeignView> hip_view(const DeviceInfo& device, bool with_stream);

}  // namespace doorbell::hsa
