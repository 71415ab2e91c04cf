// The devices as a program built by GCC sees them, for the plugin and the shim alike.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>

#include "plugin/core/api.h"
#include "plugin/images/gcc_image.h"

namespace doorbell {

/// The bits of an image's `requires` mask.
namespace gcc_requires {
inline constexpr unsigned unified_address = 0x10;
inline constexpr unsigned unified_shared_memory = 0x20;
inline constexpr unsigned reverse_offload = 0x80;
inline constexpr unsigned target_used = 0x200;
inline constexpr unsigned self_maps = 0x400;
}  // namespace gcc_requires

/// Every device, in the order of OpenMP's device numbers: NVIDIA's, then AMD's. Fixed at the first call.
///
/// If the process holds offload code by then, devices that can run none of it are left out, and a vendor's driver is
/// not even opened without code for it. Such a device would take the program's data while its regions ran on the host.
DOORBELL_API std::span<Device* const> gcc_devices();
DOORBELL_API std::span<Device* const> gcc_devices(Architecture architecture);

/// Does nothing if there is a device. Otherwise says why not, once, if the process holds offload code or offloading is
/// mandatory. A caller whose runtime would ignore OMP_TARGET_OFFLOAD=MANDATORY asks for it to be enforced here.
DOORBELL_API void report_host_fallback(bool enforce_mandatory);

/// Which `requires` clause in the mask the device does not meet, and why; nothing if it meets them all.
DOORBELL_API std::optional<std::string> unmet_requirement(unsigned mask, const DeviceInfo& device);

/// Set once the shim keeps the process's mappings. libgomp's table, which OpenACC uses, then knows nothing of them.
DOORBELL_API extern std::atomic<bool> shim_keeps_mappings;

/// As the environment sets them for this device number, through the suffixes _DEV_n, _DEV and _ALL.
DOORBELL_API GccDeviceIcvs gcc_initial_icvs(int device_number);

}  // namespace doorbell
