#include "plugin/platforms.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "plugin/core/binding.h"
#include "plugin/core/log.h"
#include "plugin/cuda/driver.h"
#include "plugin/host/driver.h"
#include "plugin/hsa/driver.h"
#include "plugin/trace/start.h"

namespace doorbell {
namespace {

std::unique_ptr<Driver> open_driver(Architecture architecture) {
  if (settings().offload == OffloadPolicy::disabled) fail("OMP_TARGET_OFFLOAD is DISABLED");
  bind_to_rank(settings());
  switch (architecture) {
    case Architecture::amdgcn:
      // It stands in for calls of the C library, so it is too late to load it now.
      if (simulating() && dlopen("libdoorbell-sim.so", RTLD_LAZY | RTLD_NOLOAD) == nullptr)
        fail("the simulator was asked for, but is not preloaded; use `doorbell run` or `doorbell env`");
      return hsa::open_driver();
    case Architecture::nvptx:
      if (simulating())
        fail("the simulator was asked for, and it plays only AMD GPUs; compile for one, such as gfx906");
      return cuda::open_driver();
    case Architecture::host: return host::open_driver();
  }
  __builtin_unreachable();
}

/// A list that names only GPUs which are not there is no such wish: a job may have lost its GPU.
bool hides_all_gpus(Architecture architecture) {
  return architecture != Architecture::host && std::getenv(visibility_variable(architecture)) != nullptr &&
         visible_gpus(architecture, settings()).empty();
}

/// Nothing here is ever destroyed: programs offload from exit handlers and from libraries' destructors.
const Platform* open_platform(Architecture architecture) {
  trace::start_observers();
  auto* const platform = new Platform;
  try {
    std::unique_ptr<Driver> driver = open_driver(architecture);
    auto devices = std::make_unique<std::vector<Device*>>();
    for (DeviceInfo& info : driver->devices())
      devices->push_back(new Device(*driver, devices->size(), std::move(info)));
    if (devices->empty()) fail("the driver reports no device");
    platform->devices = *devices.release();
    std::ignore = driver.release();
  } catch (const std::exception& error) {
    platform->absence = error.what();
    platform->declined = !simulating() && hides_all_gpus(architecture);
    log(LogLevel::debug, "{}", platform->absence);
  }
  return platform;
}

}  // namespace

const Platform& platform(Architecture architecture) {
  struct Slot {
    std::once_flag opened;
    const Platform* platform = nullptr;
  };
  static constinit std::array<Slot, 3> slots;
  Slot& slot = slots.at(static_cast<std::size_t>(architecture));
  std::call_once(slot.opened, [&] { slot.platform = open_platform(architecture); });
  return *slot.platform;
}

}  // namespace doorbell
