#pragma once

#include <array>

#include "plugin/core/device_info.h"
#include "plugin/core/kernel.h"
#include "plugin/images/occupancy_tuner.h"
#include "plugin/images/ptx/plan.h"
#include "plugin/images/ptx_geometry.h"

namespace doorbell {

/// What the kernels of one PTX image share.
struct PtxImageContext {
  const DeviceInfo& device;
  std::optional<Function> dispatcher;
  std::uint32_t low_latency_bytes = 0;
  bool prints_through_driver = false;  ///< It was not rewritten.
};

/// The launch conventions of GCC's PTX: OpenACC's, and OpenMP's on either device runtime.
class PtxKernel final : public Kernel {
 public:
  /// `fixed_dimensions` are those of OpenACC's that the compiler has settled. `service` may be null.
  PtxKernel(const PtxImageContext& image, const ptx::KernelPlan& plan, Function function,
            std::array<std::uint32_t, 3> fixed_dimensions, Service* service);

  std::string_view name() const override { return function_.name; }
  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override;
  std::array<std::uint32_t, 3> openacc_geometry(const std::array<std::uint32_t, 3>& asked) const override;
  std::uint32_t read_only_arguments() const override { return plan_.lean ? plan_.lean->read_only_arguments : 0; }

 private:
  PtxLimits limits() const { return {image_.device, function_}; }
  std::uint32_t teams_with_stacks(std::uint32_t teams, std::size_t team_bytes) const;

  void prepare_lean(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const;
  void prepare_on_gcc_runtime(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const;

  const PtxImageContext& image_;
  const ptx::KernelPlan& plan_;
  Function function_;
  std::array<std::uint32_t, 3> fixed_dimensions_;
  Service* service_;
  std::uint32_t preferred_workers_;
  mutable OccupancyTuner tuner_;
};

/// Runs an image's constructors or destructors, on one lane.
class PtxStructorKernel final : public Kernel {
 public:
  PtxStructorKernel(const PtxImageContext& image, Function function, bool needs_stack, Service& service)
      : image_(image), function_(std::move(function)), needs_stack_(needs_stack), service_(service) {}

  std::string_view name() const override { return function_.name; }
  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override;

 private:
  const PtxImageContext& image_;
  Function function_;
  bool needs_stack_;
  Service& service_;
};

}  // namespace doorbell
