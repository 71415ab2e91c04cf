#include "plugin/images/clang_kernel.h"

#include <algorithm>
#include <utility>

#include "plugin/images/clang_rpc.h"

namespace doorbell {
namespace {

void name_function(const Function& function, const ClangKernelContext& context, const LaunchResources& resources,
                   KernelDispatch& dispatch) {
  dispatch.name = function.name;
  dispatch.function = &function;
  dispatch.prints = context.prints;
  if (context.server) dispatch.service = &context.server->service(resources.queue());
}

std::array<std::uint32_t, 3> bare_extents(std::int64_t first, const std::array<std::uint32_t, 2>& others) {
  return {static_cast<std::uint32_t>(std::max<std::int64_t>(first, 1)), std::max(others[0], 1U),
          std::max(others[1], 1U)};
}

}  // namespace

ClangKernel::ClangKernel(const DeviceInfo& device, Function function, const ClangKernelConfiguration& configuration,
                         const ClangKernelContext& context, bool calls_malloc)
    : function_(std::move(function)),
      context_(context),
      geometry_(device, function_, configuration, context.bounds, calls_malloc),
      reduction_bytes_(static_cast<std::size_t>(std::max(configuration.reduction_record_bytes, 0)) *
                       std::max(configuration.reduction_records, 0)),
      is_on_host_(device.architecture == Architecture::host),
      is_bare_(configuration.mode == ClangKernelConfiguration::bare) {}

void ClangKernel::prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const {
  name_function(function_, context_, resources, dispatch);
  dispatch.append(launch_environment(resources));
  if (!request.arguments.empty())
    dispatch.append_bytes(request.arguments.data(), request.arguments.size_bytes(), alignof(std::uint64_t));
  // Code for the host device is one call, which asks libomp for its teams and threads.
  if (is_on_host_) {
    dispatch.may_use_calling_thread = request.may_use_calling_thread && !context_.may_disturb_thread;
    return;
  }

  dispatch.dynamic_group_bytes = std::max(request.dynamic_group_bytes, context_.dynamic_group_bytes);
  if (is_bare_) {
    dispatch.groups = bare_extents(request.teams, request.more_teams);
    dispatch.group_lanes = bare_extents(request.thread_limit, request.more_threads);
  } else {
    const ClangGeometry::Shape shape = geometry_.choose(request);
    dispatch.groups[0] = shape.teams;
    dispatch.group_lanes[0] = shape.threads;
  }
}

DeviceAddress ClangKernel::launch_environment(LaunchResources& resources) const {
  if (reduction_bytes_ == 0) return ~DeviceAddress{0};
  if (reduction_bytes_ <= context_.kept_reduction_bytes)
    return context_.launch_environments + resources.queue() * sizeof(ClangLaunchEnvironment);
  const ClangLaunchEnvironment environment{.records = resources.workspace(reduction_bytes_)};
  return resources.upload(std::as_bytes(std::span(&environment, 1)), alignof(ClangLaunchEnvironment));
}

void ClangStartKernel::prepare(const LaunchRequest& /*request*/, LaunchResources& resources,
                               KernelDispatch& dispatch) const {
  name_function(function_, context_, resources, dispatch);
}

}  // namespace doorbell
