#pragma once

#include <array>
#include <memory>
#include <optional>

#include "plugin/core/device.h"
#include "plugin/core/kernel.h"
#include "plugin/images/gcn_geometry.h"
#include "plugin/images/gcn_output.h"
#include "plugin/images/gcn_stacks.h"

namespace doorbell {

/// What the kernels of one image share on one device.
struct GcnRuntime {
  Device& device;
  GcnConvention convention;
  ReverseOffloadHandler reverse_offload;
  DeviceAddress heap = 0;
  std::uint32_t stack_reserve = 0;  ///< Added to every kernel's stack.
  bool checks_stacks = false;       ///< Wherever they have no bound.
  /// Each is made at the image's first launch on that queue.
  std::array<std::unique_ptr<GcnOutput>, max_queues> outputs{};
};

/// A kernel that GCC built for an AMD GPU.
class GcnKernel final : public Kernel {
 public:
  /// Constructors and destructors run on one thread, whatever the user's variables say.
  enum class Role { region, housekeeping };

  GcnKernel(GcnRuntime& runtime, Function function, Role role, const std::array<std::int32_t, 3>& openacc_dimensions,
            GcnStackNeed stack);

  std::string_view name() const override { return function_.name; }
  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override;
  std::array<std::uint32_t, 3> openacc_geometry(const std::array<std::uint32_t, 3>& asked) const override;

  bool lacks_simd = false;  ///< Known only while something observes.

 private:
  /// A queue's ring, with the name to blame.
  class OutputService final : public Service {
   public:
    OutputService(GcnOutput& its_output, const Function& function) : output(its_output), function_(function) {}
    void poll() override { output.poll(function_.name); }
    void finish() override { output.finish(function_.name); }

    GcnOutput& output;

   private:
    const Function& function_;
  };

  void open_service(unsigned queue) const;
  SharedState shared_state(const LaunchRequest& request, GcnShape shape) const;

  GcnRuntime& runtime_;
  Function function_;
  Role role_;
  std::uint64_t stack_bytes_;  ///< Of the workspace, for each thread.
  GcnGeometry geometry_;
  mutable std::array<std::optional<OutputService>, max_queues> services_;
};

}  // namespace doorbell
