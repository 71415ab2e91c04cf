#pragma once

#include <cstddef>

#include "plugin/core/memory.h"

namespace doorbell {

/// Spares reading each line before it is written, and the device finds the result sooner in memory than in a core's
/// cache. But where `to` is in a cache already, as after the host has read it, this takes several times as long as
/// memcpy.
void copy_past_caches(DeviceAddress to, DeviceAddress from, std::size_t bytes);

}  // namespace doorbell
