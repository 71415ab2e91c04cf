#pragma once

#include <string>

#include "plugin/core/kernel.h"

namespace doorbell::gomp {

struct PluginDevice;

/// An offloaded region on one device. libgomp takes its address for the device's function, and hands it back to launch.
struct Region {
  PluginDevice* device = nullptr;
  const Kernel* kernel = nullptr;         ///< Null if the device cannot run the image.
  const std::string* mismatch = nullptr;  ///< Why not.

  /// The shim's stand-in for its `nowait` constructs; see carrier.h.
  bool is_carrier() const { return device == nullptr; }
};

}  // namespace doorbell::gomp
