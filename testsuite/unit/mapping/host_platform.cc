// Stands in for the rest of libdoorbell, so that these tests build with the sanitizers from core and the host device.
#include <vector>

#include "plugin/host/driver.h"
#include "plugin/interop/numbering.h"
#include "plugin/platforms.h"

namespace doorbell {

const Platform& platform(Architecture architecture) {
  static Driver* const driver = host::open_driver().release();
  static const std::vector<Device*>& devices = *[] {
    auto* const made = new std::vector<Device*>;
    for (DeviceInfo& info : driver->devices()) made->push_back(new Device(*driver, made->size(), std::move(info)));
    return made;
  }();
  static const Platform host{devices, ""};
  static const Platform none{{}, "these tests have only the host device"};
  return architecture == Architecture::host ? host : none;
}

void interop::adopt_numbering(Numbering /*numbering*/) {}

}  // namespace doorbell
