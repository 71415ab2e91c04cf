// What differs between GCC's two offload targets. gcc_image.h builds the rest on it, once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugin/core/device.h"
#include "plugin/core/kernel.h"

namespace doorbell {

/// An image as mkoffload registered it.
struct GccDescriptor {
  unsigned version = 0;        ///< The image's own word, which alone says how `data` is laid out.
  const void* data = nullptr;  ///< Past the `requires` mask, as a plugin receives it.

  unsigned library_version() const { return version >> 16; }
  unsigned device_version() const { return version & 0xffff; }
};

/// A `target device(ancestor: 1)` region. The three arrays are in device memory.
struct ReverseOffload {
  DeviceAddress function;
  std::uint64_t count;
  DeviceAddress addresses;
  DeviceAddress sizes;
  DeviceAddress kinds;
  int device_number;
};

/// Runs the region on the host while the kernel waits, so its copies need Session::Urgency::bypass.
using ReverseOffloadHandler = std::function<void(const ReverseOffload&)>;

/// One image's code, loaded on one device. Lists are in the order of the host's tables.
class GccCode {
 public:
  virtual ~GccCode() = default;

  virtual std::vector<const Kernel*> kernels() const = 0;
  virtual std::vector<DeviceRange> variables() = 0;
  /// A variable of GCC's device runtime, such as `__gomp_additional_icvs`.
  virtual std::optional<DeviceRange> runtime_variable(const std::string& name) const = 0;
  /// The kernels' addresses as device code takes them, by which it names a reverse offload. Empty if it makes none.
  virtual std::vector<DeviceAddress> reverse_offload_addresses() = 0;
  virtual std::vector<DeviceAddress> indirect_function_addresses() = 0;

  virtual void run_constructors() = 0;
  virtual void run_destructors() = 0;
};

/// Why the device cannot run the image, with both targets and the fix; nothing if it can.
std::optional<std::string> gcn_mismatch(const GccDescriptor& descriptor, const DeviceInfo& device);
std::optional<std::string> ptx_mismatch(const GccDescriptor& descriptor, const DeviceInfo& device);

std::unique_ptr<GccCode> load_gcn(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler);
std::unique_ptr<GccCode> load_ptx(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler);

}  // namespace doorbell
