#include "plugin/images/gcn_kernel.h"

#include "plugin/core/log.h"

namespace doorbell {
namespace {

/// A kernel declares only the first word, and GCC's device runtime reads the rest. GCC 12's stops after `arenas`.
struct GcnArguments {
  DeviceAddress table;
  std::uint64_t unused;
  DeviceAddress output;
  DeviceAddress heap;
  DeviceAddress arenas;
  DeviceAddress stacks;
  std::uint32_t arena_bytes;
  std::uint32_t stack_bytes;
};
static_assert(sizeof(GcnArguments) == 56);

std::uint64_t stack_for(const GcnRuntime& runtime, GcnStackNeed need) {
  return runtime.convention.stack_for(need.bytes) + runtime.stack_reserve;
}

}  // namespace

GcnKernel::GcnKernel(GcnRuntime& runtime, Function function, Role role,
                     const std::array<std::int32_t, 3>& openacc_dimensions, GcnStackNeed stack)
    : runtime_(runtime),
      function_(std::move(function)),
      role_(role),
      stack_bytes_(runtime.convention.stacks_are_scratch ? 0 : stack_for(runtime, stack)),
      geometry_(runtime.convention, runtime.device.info(), function_, openacc_dimensions, stack_bytes_) {
  const std::uint64_t bytes = stack_for(runtime, stack);
  if (runtime.convention.stacks_are_scratch)
    function_.private_bytes =
        std::clamp<std::uint64_t>(bytes / gcn_lanes_per_thread, function_.private_bytes, UINT32_MAX);
  if (!stack.is_bounded && !runtime.checks_stacks) function_.stack_variable = "GCN_STACK_SIZE";
  log(LogLevel::info, "kernel {} needs {}{} bytes of stack, and gets {}", name(), stack.is_bounded ? "" : "at least ",
      stack.bytes, bytes);
}

std::array<std::uint32_t, 3> GcnKernel::openacc_geometry(const std::array<std::uint32_t, 3>& asked) const {
  const GcnShape shape = geometry_.for_openacc(asked);
  return {shape.teams, shape.threads, gcn_lanes_per_thread};
}

[[gnu::noinline]] void GcnKernel::open_service(unsigned queue) const {
  std::unique_ptr<GcnOutput>& output = runtime_.outputs[queue];
  if (!output) output = std::make_unique<GcnOutput>(runtime_.device.backend(), runtime_.reverse_offload);
  services_[queue].emplace(*output, function_);
}

/// Every team writes the counts of teams and of threads to globals of the image.
SharedState GcnKernel::shared_state(const LaunchRequest& request, GcnShape shape) const {
  // The device lowers the count of teams to one that it computes, and may raise it to one that we lowered.
  const bool device_decides = request.teams < 0 || (request.teams > 0 && request.teams != shape.teams);
  // Left to us, the count may still be lowered by an ICV that only the device knows.
  const std::uint64_t is_asked = request.teams > 0;
  return {&runtime_,
          device_decides ? SharedState::unique : is_asked << 48 | std::uint64_t{shape.threads} << 32 | shape.teams};
}

void GcnKernel::prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const {
  const GcnConvention& convention = runtime_.convention;
  const bool is_openmp = role_ == Role::region && request.openacc_dimensions == nullptr;
  const GcnShape shape = is_openmp               ? geometry_.for_openmp(request.teams, request.thread_limit)
                         : role_ == Role::region ? geometry_.for_openacc(*request.openacc_dimensions)
                                                 : GcnShape{1, 1};

  const std::uint32_t arena_bytes = is_openmp ? convention.arena_bytes : 0;
  const std::uint64_t arenas = std::uint64_t{shape.teams} * arena_bytes;
  const std::uint64_t stacks = std::uint64_t{shape.teams} * shape.threads * stack_bytes_;
  if (stacks > UINT32_MAX || arenas > INT32_MAX) [[unlikely]]
    fail(
        "kernel {} with {} teams of {} threads needs {} bytes of stacks and arenas, more than GCC's code can address; "
        "use fewer teams, smaller local arrays or a lower GCN_STACK_SIZE",
        name(), shape.teams, shape.threads, arenas + stacks);
  const DeviceAddress workspace = arenas + stacks == 0 ? 0 : resources.workspace(arenas + stacks);

  DeviceAddress table = request.argument_table;
  if (!request.arguments.empty()) table = resources.upload(std::as_bytes(request.arguments), alignof(std::uint64_t));

  const unsigned queue = resources.queue();
  if (!services_[queue]) [[unlikely]]
    open_service(queue);
  OutputService& service = *services_[queue];
  dispatch.name = name();
  dispatch.function = &function_;
  dispatch.groups = {shape.teams, 1, 1};
  dispatch.group_lanes = {1, gcn_lanes_per_thread, shape.threads};
  dispatch.service = &service;
  dispatch.lacks_simd = lacks_simd;
  const auto stack_bytes = static_cast<std::uint32_t>(stack_bytes_);
  if (is_openmp) {
    dispatch.dynamic_group_bytes = geometry_.low_latency_pool(shape.teams);
    dispatch.shared_state = shared_state(request, shape);
  }
  dispatch.append(GcnArguments{table, 0, service.output.begin_kernel(), runtime_.heap, workspace, workspace + arenas,
                               arena_bytes, stack_bytes});

  if (convention.logs_launches) [[unlikely]]
    print_message(fmt::format("{} on queue {}: {} teams of {} threads, {} registers", name(), queue, shape.teams,
                              shape.threads, function_.registers_per_lane));
}

}  // namespace doorbell
