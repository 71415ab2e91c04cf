#include "plugin/images/ptx_kernel.h"

#include <algorithm>

#include "plugin/core/settings.h"
#include "plugin/device/protocol.h"

namespace doorbell {
namespace {

/// Longer tables would leave an envelope no room for its moves.
constexpr std::size_t max_inline_table_words = 30;
/// A queue's stacks stay within both, unless one team's alone need more.
constexpr std::size_t max_stack_bytes = 512_MiB;
constexpr std::size_t stack_share_of_memory = 32;
/// Stacks, which hold the arrays that a team shares, go in shared memory if this many teams still fit.
constexpr std::size_t min_teams_per_unit = 4;

std::size_t unbounded_stack_bytes() { return round_up(settings().stack_bytes, 16); }

DeviceAddress table_on_device(const LaunchRequest& request, LaunchResources& resources) {
  if (request.argument_table != 0 || request.arguments.empty()) return request.argument_table;
  return resources.upload_table(request.arguments);
}

}  // namespace

PtxKernel::PtxKernel(const PtxImageContext& image, const ptx::KernelPlan& plan, Function function,
                     std::array<std::uint32_t, 3> fixed_dimensions, Service* service)
    : image_(image),
      plan_(plan),
      function_(std::move(function)),
      fixed_dimensions_(fixed_dimensions),
      service_(service),
      preferred_workers_(plan.lean ? preferred_workers(limits(), *plan.lean) : 0),
      tuner_(service) {}

std::array<std::uint32_t, 3> PtxKernel::openacc_geometry(const std::array<std::uint32_t, 3>& asked) const {
  std::array<std::uint32_t, 3> dimensions = fixed_dimensions_;
  for (std::size_t i = 0; i < dimensions.size(); ++i)
    if (dimensions[i] == 0) dimensions[i] = asked[i];
  return openacc_ptx_geometry(limits(), dimensions);
}

void PtxKernel::prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const {
  dispatch.name = name();
  dispatch.function = &function_;
  dispatch.service = service_;
  dispatch.prints = image_.prints_through_driver;
  if (plan_.lean) return prepare_lean(request, resources, dispatch);
  if (request.openacc_dimensions == nullptr) return prepare_on_gcc_runtime(request, resources, dispatch);

  const auto [gangs, workers, vector] = openacc_geometry(*request.openacc_dimensions);
  dispatch.groups = {gangs, 1, 1};
  dispatch.group_lanes = {vector, workers, 1};
  dispatch.append(table_on_device(request, resources));
}

/// Both runtimes loop over any teams that the program requires and the launch lacks.
std::uint32_t PtxKernel::teams_with_stacks(std::uint32_t teams, std::size_t team_bytes) const {
  const std::size_t budget = std::min(max_stack_bytes, image_.device.memory_bytes / stack_share_of_memory);
  return std::clamp<std::size_t>(budget / team_bytes, 1, teams);
}

void PtxKernel::prepare_lean(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const {
  const ptx::LeanPlan& lean = *plan_.lean;
  PtxGeometry geometry = lean_geometry(limits(), lean, request, preferred_workers_);
  const std::uint32_t resident_teams = lean.has_teams ? limits().resident_blocks(geometry.warps) : 1;
  if (lean.scales_freely && (lean.threads_are_lanes || lean.teams_are_lanes) && 2 * geometry.teams > resident_teams &&
      request.teams == LaunchRequest::any && (request.thread_limit == LaunchRequest::any || lean.teams_are_lanes) &&
      enabled(Optimisation::geometry))
    if (const std::uint32_t limit = tuner_.limit_for(dispatch)) geometry = limited_geometry(limits(), lean, limit);
  if (lean.dispatcher_slot != 0 && image_.dispatcher && geometry.suits_dispatcher) {
    dispatch.dispatcher = &*image_.dispatcher;
    dispatch.dispatcher_slot = lean.dispatcher_slot;
  }

  device::RegionArguments arguments{};
  arguments.initial_stack_bytes = lean.initial_stack_bytes ? *lean.initial_stack_bytes : unbounded_stack_bytes();
  if (lean.has_parallel)
    arguments.worker_stack_bytes = lean.worker_stack_bytes ? *lean.worker_stack_bytes : unbounded_stack_bytes();
  arguments.thread_limit =
      lean.teams_are_lanes ? solo_lane_bound(lean, request) : std::max<std::int64_t>(request.thread_limit, 0);
  arguments.kernel = plan_.number;
  arguments.interleaves_warps = geometry.interleaves_warps ? 1 : 0;
  const std::size_t team_bytes =
      arguments.initial_stack_bytes + std::size_t{geometry.warps - 1} * arguments.worker_stack_bytes;
  const std::size_t max_shared_bytes = lean.has_teams ? image_.device.group_bytes_per_unit / min_teams_per_unit : 0;
  if (team_bytes > std::max<std::size_t>(max_shared_bytes, device::RegionArguments::shared_stack_bytes)) {
    geometry.teams = teams_with_stacks(geometry.teams, team_bytes);
    arguments.stacks = resources.workspace(geometry.teams * team_bytes);
  } else if (team_bytes > device::RegionArguments::shared_stack_bytes) {
    dispatch.dynamic_group_bytes = team_bytes;
  }

  const bool is_inline = request.argument_table == 0 && request.arguments.size() <= max_inline_table_words;
  if (!is_inline) arguments.table = table_on_device(request, resources);
  dispatch.append(arguments);
  if (is_inline && !request.arguments.empty())
    dispatch.append_bytes(request.arguments.data(), request.arguments.size_bytes(), alignof(std::uint64_t));
  dispatch.takes_envelope = true;
  dispatch.only_reads_inputs = request.only_reads_inputs;
  dispatch.lacks_simd = lean.lacks_simd;
  dispatch.runs_in_waves = geometry.teams > resident_teams;
  dispatch.groups = {geometry.teams, 1, 1};
  dispatch.group_lanes = {device::warp_lanes, geometry.warps, 1};
}

void PtxKernel::prepare_on_gcc_runtime(const LaunchRequest& request, LaunchResources& resources,
                                       KernelDispatch& dispatch) const {
  PtxGeometry geometry = gcc_runtime_geometry(limits(), request, image_.low_latency_bytes);
  const std::uint64_t stack_bytes = unbounded_stack_bytes();
  geometry.teams = teams_with_stacks(geometry.teams, geometry.warps * stack_bytes);
  dispatch.groups = {geometry.teams, 1, 1};
  dispatch.group_lanes = {device::warp_lanes, geometry.warps, 1};
  dispatch.dynamic_group_bytes = image_.low_latency_bytes;
  dispatch.append(table_on_device(request, resources));
  dispatch.append(resources.workspace(std::size_t{geometry.teams} * geometry.warps * stack_bytes));
  dispatch.append(stack_bytes);

  // GCC's runtime keeps the count of teams and the thread limit in globals, and a kernel may change other ICVs there.
  const bool is_known =
      request.teams != LaunchRequest::known_on_device && request.thread_limit != LaunchRequest::known_on_device;
  const std::uint64_t teams = request.teams > 0 ? request.teams : geometry.teams;
  const bool fits_key = request.thread_limit < (1 << 12) && geometry.teams < (1U << 14);
  dispatch.shared_state = {
      &image_, is_known && fits_key ? teams << 32 | geometry.teams << 18 | request.thread_limit << 6 | geometry.warps
                                    : SharedState::unique};
}

void PtxStructorKernel::prepare(const LaunchRequest& /*request*/, LaunchResources& resources,
                                KernelDispatch& dispatch) const {
  dispatch.name = name();
  dispatch.function = &function_;
  dispatch.service = &service_;
  dispatch.prints = image_.prints_through_driver;
  if (needs_stack_) dispatch.append(resources.workspace(unbounded_stack_bytes()) + unbounded_stack_bytes());
}

}  // namespace doorbell
