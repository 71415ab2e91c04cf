#include "tools/gpus.h"

#include <algorithm>

#include "plugin/absence.h"
#include "plugin/core/error.h"
#include "plugin/core/settings.h"
#include "tools/process.h"

namespace doorbell::tools {

Gpus find_gpus() {
  Gpus gpus;
  for (const Architecture architecture : {Architecture::nvptx, Architecture::amdgcn}) {
    if (architecture == Architecture::nvptx && simulating()) continue;
    const Platform& vendor = platform(architecture);
    for (const Device* device : vendor.devices) gpus.found.push_back(device->info());
    if (vendor.devices.empty())
      gpus.absences.push_back(
          fmt::format("No {} GPU: {}", architecture == Architecture::nvptx ? "NVIDIA" : "AMD", vendor.absence));
  }
  if (std::string advice = simulator_advice(true); gpus.found.empty() && !advice.empty())
    gpus.absences.push_back(std::move(advice));
  return gpus;
}

bool has_real_gpu() {
  return holds_in_child([] { return !std::ranges::all_of(find_gpus().found, &DeviceInfo::simulated); });
}

std::string describe(const DeviceInfo& device) {
  return fmt::format("{}, {}, {} compute units, {:.0f} GiB, {}", device.name, device.target, device.compute_units,
                     static_cast<double>(device.memory_bytes) / (1 << 30), device.driver);
}

}  // namespace doorbell::tools
