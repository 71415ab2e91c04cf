// A GCC offload image on a device, for the plugin and the shim alike.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugin/core/api.h"
#include "plugin/images/gcc_code.h"

namespace doorbell {

/// The ICVs that GCC's device runtime reads. Before GCC 13 it has only the first.
struct GccDeviceIcvs {
  std::int32_t device_number = 0;
  std::int32_t default_device = 0;
  std::int32_t teams = 0;
  std::int32_t teams_thread_limit = 0;

  /// Where the program leaves a `teams` construct's geometry open, these come before the kernel's own choice.
  void apply_to(LaunchRequest& request) const {
    if (request.thread_limit == LaunchRequest::any && request.teams != 1) request.thread_limit = teams_thread_limit;
    if (request.teams == LaunchRequest::any) request.teams = teams;
  }
};

struct GccLoadOptions {
  GccDeviceIcvs icvs;
  const std::uint64_t* host_indirect_functions = nullptr;  ///< As many as the image has.
  ReverseOffloadHandler reverse_offload;
};

/// Why the device cannot run the image, with both targets and the fix; nothing if it can.
DOORBELL_API std::optional<std::string> gcc_image_mismatch(const GccDescriptor& descriptor, const DeviceInfo& device);

/// Loaded and ready, its constructors run. Destroying it waits for its kernels, runs its destructors and unloads it.
class DOORBELL_API GccImage {
 public:
  /// Callers that load one image on one device share it, so that its globals exist once.
  static std::shared_ptr<GccImage> load(Device& device, const GccDescriptor& descriptor, const GccLoadOptions& options);

  GccImage(Device& device, const GccDescriptor& descriptor, const GccLoadOptions& options);
  ~GccImage();

  /// In the order of the host's tables.
  std::span<const Kernel* const> kernels() const { return kernels_; }
  std::span<const DeviceRange> variables() const { return variables_; }
  /// Parallel to `kernels`; empty if the image makes no reverse offload.
  std::span<const DeviceAddress> reverse_offload_addresses() const { return reverse_offload_addresses_; }
  /// Where the device keeps its GccDeviceIcvs: 16 bytes, or 4 before GCC 13.
  std::optional<DeviceRange> icv_variable() const { return icv_variable_; }

 private:
  void publish_indirect_functions(const std::uint64_t* host_functions);

  Device& device_;
  std::unique_ptr<GccCode> code_;
  std::vector<const Kernel*> kernels_;
  std::vector<DeviceRange> variables_;
  std::vector<DeviceAddress> reverse_offload_addresses_;
  std::optional<DeviceRange> icv_variable_;
  DeviceAddress indirect_map_ = 0;
};

/// The number by which GCC names the architecture, in GOMP_offload_register_ver and in `args`.
constexpr int gcc_target_type(Architecture architecture) {
  return architecture == Architecture::nvptx ? 5 : architecture == Architecture::amdgcn ? 8 : 2;
}

/// Reads the teams and the thread limit from GOMP_target_ext's `args`, as they apply to this architecture.
DOORBELL_API void read_gcc_launch_arguments(void* const* args, Architecture architecture, LaunchRequest& request);

}  // namespace doorbell
