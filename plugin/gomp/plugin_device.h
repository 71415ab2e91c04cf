#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plugin/core/session.h"
#include "plugin/gomp/async_queue.h"
#include "plugin/gomp/host_variables.h"
#include "plugin/gomp/region.h"
#include "plugin/gomp/vendor.h"
#include "plugin/images/gcc_image.h"

namespace doorbell::gomp {

struct PluginImage {
  std::shared_ptr<GccImage> code;  ///< Null if the device cannot run the image.
  std::string mismatch;
  std::vector<Region> regions;
  std::vector<DeviceRange> variables;
};

/// A device under the number that libgomp gives it among this plugin's. Never destroyed.
struct PluginDevice {
  PluginDevice(Device& device, const GccDeviceIcvs& icvs) : core(device), initial_icvs(icvs), queues(device) {}

  /// Comes before each synchronous operation.
  void follow_queues() {
    if (queues.may_be_busy() && vendor.synchronous_follows_queues) queues.wait();
  }

  int openmp_number() const { return initial_icvs.device_number; }

  Device& core;
  const GccDeviceIcvs initial_icvs;
  std::string openacc_name;
  AsyncQueues queues;
  HostVariables host_variables;
  std::map<const void*, PluginImage> images;  ///< By descriptor. libgomp's device lock guards it.
  bool announced = false;                     ///< To observers. Guarded likewise.
  std::atomic<bool> serves_reverse_offload{false};
  std::atomic<bool> mismatch_reported{false};
  /// Kernels are given host addresses as they are.
  bool shares_memory = false;
};

/// Filled when libgomp counts the devices.
inline std::span<PluginDevice* const> plugin_devices;

inline thread_local constinit std::size_t copies_since_launch = 0;

}  // namespace doorbell::gomp
