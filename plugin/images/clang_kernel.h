#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "plugin/core/kernel.h"
#include "plugin/images/clang_geometry.h"

namespace doorbell {

class ClangRpcServer;

/// What a kernel's first argument points to when its teams reduce.
struct ClangLaunchEnvironment {
  std::uint32_t teams_arrived = 0;
  std::uint32_t teams_admitted = 0;
  DeviceAddress records = 0;
};

/// What the kernels of one loaded image have in common.
struct ClangKernelContext {
  /// A ClangLaunchEnvironment for each queue, with `kept_reduction_bytes` of records. The last team of a reduction
  /// zeroes the counters and a queue runs one kernel at a time, so they are uploaded once and not for every launch.
  DeviceAddress launch_environments = 0;
  std::size_t kept_reduction_bytes = 0;
  std::uint32_t dynamic_group_bytes = 0;  ///< LIBOMPTARGET_SHARED_MEMORY_SIZE.
  TeamBounds bounds;
  bool prints = false;              ///< Through CUDA's own printf.
  bool may_disturb_thread = false;  ///< Code for the host device that sets ICVs or waits for tasks.
  ClangRpcServer* server = nullptr;
};

/// Clang's launch convention: the launch environment, then a word for each argument.
class ClangKernel final : public Kernel {
 public:
  /// `device` and `context` must outlive it.
  ClangKernel(const DeviceInfo& device, Function function, const ClangKernelConfiguration& configuration,
              const ClangKernelContext& context, bool calls_malloc = false);
  ClangKernel(const ClangKernel&) = delete;

  std::string_view name() const override { return function_.name; }
  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override;

  std::size_t reduction_bytes() const { return reduction_bytes_; }

 private:
  DeviceAddress launch_environment(LaunchResources& resources) const;

  Function function_;
  const ClangKernelContext& context_;
  ClangGeometry geometry_;
  std::size_t reduction_bytes_;
  bool is_on_host_;
  bool is_bare_;
};

/// A kernel that runs an image's constructors or destructors: one thread, and no arguments.
class ClangStartKernel final : public Kernel {
 public:
  ClangStartKernel(Function function, const ClangKernelContext& context)
      : function_(std::move(function)), context_(context) {}

  std::string_view name() const override { return function_.name; }
  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override;

 private:
  Function function_;
  const ClangKernelContext& context_;
};

}  // namespace doorbell
