#pragma once

#include <memory>

#include "plugin/core/backend.h"

namespace doorbell::hsa {

/// Throws an Error that says why, if there is no device.
std::unique_ptr<Driver> open_driver();

}  // namespace doorbell::hsa
