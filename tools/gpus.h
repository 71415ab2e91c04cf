// This machine's GPUs, as the command sees them.
#pragma once

#include <string>
#include <vector>

#include "plugin/core/device_info.h"

namespace doorbell::tools {

struct Gpus {
  std::vector<DeviceInfo> found;      ///< NVIDIA's, then AMD's.
  std::vector<std::string> absences;  ///< For each vendor that has none here, why; then any advice.
};

/// Opens the drivers, and starts no device.
Gpus find_gpus();

/// Asks in a child process, so that the program that replaces this one inherits nothing of a driver's.
bool has_real_gpu();

/// On one line.
std::string describe(const DeviceInfo& device);

}  // namespace doorbell::tools
