// Where core meets the back ends: the process's devices, by architecture.
#pragma once

#include <span>
#include <string>

#include "plugin/core/api.h"
#include "plugin/core/device.h"
#include "plugin/core/settings.h"

namespace doorbell {

struct Platform {
  std::span<Device* const> devices;
  std::string absence;  ///< Why `devices` is empty.
  /// The user has hidden all of them, which is the usual way to ask for the host. That deserves no warning.
  bool declined = false;
};

inline bool simulating() { return settings().device == DeviceChoice::sim || settings().check; }

/// Opens the architecture's driver at the first call, which never fails and starts no device. The result lasts as long
/// as the process.
DOORBELL_API const Platform& platform(Architecture architecture);

}  // namespace doorbell
