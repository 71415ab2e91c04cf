// The process's one device numbering, and the code that is loaded on each device, whichever compiler made it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "libgomp-shim/mapping/item.h"
#include "plugin/core/api.h"
#include "plugin/core/device.h"
#include "plugin/core/kernel.h"

namespace doorbell::mapping {

class Table;

/// A device as OpenMP sees it: its number, its mappings and its kernels. Never destroyed.
class DOORBELL_API Target {
 public:
  Target(Device& device, int number);
  ~Target();

  Device& device() const { return device_; }
  int number() const { return number_; }
  Table& table() const { return *table_; }

  /// The kernel for the region that the host knows by this address; null if the device has no code for it.
  const Kernel* kernel(const void* region) const;

  /// Whether the program uses the host's memory in place.
  bool shares_memory() const;
  /// The host's address for the start of this device memory, if a construct has mapped it. For reverse offload.
  std::optional<HostAddress> host_address(DeviceRange range) const;

  /// For Image::load. What an image adds is withdrawn when it is unloaded.
  void add_kernel(const void* region, const Kernel& kernel);
  /// A `declare target` variable, present for good. The first image to add a host range keeps it.
  void add_variable(HostAddress host, DeviceRange storage);
  /// A `declare target link` variable: whenever it is mapped, its device address is stored at `pointer`.
  void add_link_variable(HostAddress host, std::size_t bytes, DeviceAddress pointer);

 private:
  friend class Registry;

  Device& device_;
  int number_;
  std::unique_ptr<Table> table_;
  const void* loading_ = nullptr;
  std::atomic<unsigned> loaded_revision_ = 0;
};

/// An image on one device. It is destroyed, with the device idle, when its Image is removed or the process exits.
class DOORBELL_API LoadedImage {
 public:
  virtual ~LoadedImage() = default;
};

/// What `#pragma omp requires` asks of every device.
struct Requirements {
  bool shared_memory = false;  ///< `unified_shared_memory` or `self_maps`: what is not present is used in place.
  /// The program accepts a device that reaches only managed and pinned memory, as under LLVM's runtime.
  bool managed_memory_suffices = false;
};

/// Device code that an executable or a library has registered. It may hold code for several targets.
class DOORBELL_API Image {
 public:
  virtual ~Image() = default;

  virtual bool has_code_for(Architecture architecture) const = 0;
  /// Why a device of such an architecture cannot run it; nothing if it can.
  virtual std::optional<std::string> mismatch(const DeviceInfo& device) const = 0;
  /// Called once per matching device, before that device's next use, and by one thread at a time. Adds the image's
  /// kernels and variables to `target`.
  virtual std::unique_ptr<LoadedImage> load(Target& target) = 0;
};

/// Opens no driver. The image must live until it is removed.
DOORBELL_API void add_image(Image& image, const Requirements& requirements = {});
DOORBELL_API void remove_image(Image& image);

/// The devices are numbered at the first call: NVIDIA's, AMD's, then host devices, leaving out those that can run no
/// image, so that such a device is never the default. An image added later may add devices at the end. The number after
/// the last is the host's.
DOORBELL_API int device_count();
/// Starts nothing. `number` is below device_count().
DOORBELL_API Device& numbered_device(int number);

inline constexpr int initial_device = -1;
inline bool is_host(int number) { return number == initial_device || number == device_count(); }

/// The device with this number, with every image loaded. Null for the host, for a number that names no device, and once
/// the process has begun to exit; under OMP_TARGET_OFFLOAD=mandatory all but the first throw. So does a call in the
/// child of a process that had used a device.
DOORBELL_API Target* find_target(int number);

/// For a region on the device with this number that is about to run on the host. Unless the program asked for that,
/// says why, once; under OMP_TARGET_OFFLOAD=mandatory, throws it.
DOORBELL_API void explain_host_fallback(int number);

}  // namespace doorbell::mapping
