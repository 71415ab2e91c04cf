#include "plugin/images/ptx_geometry.h"

#include <algorithm>

#include "plugin/core/settings.h"
#include "plugin/device/protocol.h"

namespace doorbell {
namespace {

using device::warp_lanes;

constexpr std::uint32_t default_threads = device::RegionArguments::default_workers;
constexpr std::uint32_t max_preferred_workers = 15;
/// Where the program can count its teams, or they queue for a lock.
constexpr std::uint32_t modest_teams_per_unit = 3;
/// Teams beyond those that fit at once even out uneven work, as long as each has enough to pay for its start.
constexpr std::uint64_t max_waves = 16;
constexpr std::uint64_t min_rounds_per_extra_team = 8;

constexpr std::uint64_t solo_warps = 8;
/// A device with this many multiprocessors hardly misses one that is left to a resident dispatcher.
constexpr std::uint32_t many_units = 64;

std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) { return (value + divisor - 1) / divisor; }

std::uint32_t lean_workers(const PtxLimits& limits, const ptx::LeanPlan& plan, const LaunchRequest& request,
                           std::uint32_t preferred) {
  if (!plan.has_parallel) return 0;
  std::uint64_t workers = preferred;
  if (request.thread_limit > 0) workers = divide_up(request.thread_limit, plan.threads_are_lanes ? warp_lanes : 1);
  return std::min<std::uint64_t>(workers, limits.max_warps() - 1);
}

std::uint64_t lean_teams(const PtxLimits& limits, const ptx::LeanPlan& plan, const LaunchRequest& request,
                         std::uint32_t workers) {
  if (!plan.has_teams) return 1;
  const std::uint64_t resident = limits.resident_blocks(workers + 1);
  // A block goes on to further teams sooner than another would start.
  if (request.teams > 0) return std::min<std::uint64_t>(request.teams, max_waves * resident);
  const std::uint64_t modest = std::min(resident, std::uint64_t{modest_teams_per_unit} * limits.device.compute_units);
  if (!plan.scales_freely || !enabled(Optimisation::geometry)) return modest;

  const std::optional<std::uint64_t> trips =
      plan.trip_count ? plan.trip_count->evaluate(request.arguments) : std::nullopt;
  if (!trips) return plan.contends ? modest : resident;
  using Grain = ptx::LeanPlan::Grain;
  const std::uint64_t width = plan.grain == Grain::team   ? 1
                              : plan.grain == Grain::warp ? workers
                                                          : workers * warp_lanes;
  const std::uint64_t rounds = std::max<std::uint64_t>(divide_up(*trips, width), 1);
  if (plan.contends) return std::min(rounds, modest);
  // With a low limit the lanes take consecutive iterations, so only one each keeps their accesses together.
  if (rounds <= resident || (plan.threads_are_lanes && workers == 1)) return rounds;
  const std::uint64_t waves = rounds / (resident * (plan.grain == Grain::team ? 1 : min_rounds_per_extra_team));
  const std::uint64_t teams = resident * std::clamp<std::uint64_t>(waves, 1, max_waves);
  // Shares that are whole rounds start on a cache line.
  return divide_up(rounds, divide_up(rounds, teams));
}

/// The largest block that keeps the most warps on the device.
std::uint32_t widest_solo_block(const PtxLimits& limits) {
  std::uint32_t warps = solo_warps;
  for (std::uint32_t more = warps + 1; more <= limits.max_warps(); ++more)
    if (limits.resident_blocks(more) * more >= limits.resident_blocks(warps) * warps) warps = more;
  return warps;
}

/// One wave, whose lanes stride through the iterations.
PtxGeometry solo_geometry(const PtxLimits& limits, const ptx::LeanPlan& plan, const LaunchRequest& request,
                          std::uint32_t preferred) {
  const std::optional<std::uint64_t> known =
      plan.trip_count ? plan.trip_count->evaluate(request.arguments) : std::nullopt;
  const std::uint64_t trips = known.value_or(UINT32_MAX);
  // A short loop goes to as many multiprocessors as it can keep busy. One that may be short pays for every block.
  std::uint64_t warps = trips < solo_warps * warp_lanes * limits.device.compute_units ? solo_warps / 2 : solo_warps;
  if (!known) warps = preferred;
  const std::uint64_t bound = solo_lane_bound(plan, request);
  if (bound != 0) warps = divide_up(bound, warp_lanes);
  warps = std::min<std::uint64_t>(warps, limits.max_warps());
  const std::uint64_t width = bound != 0 ? std::min(bound, warps * warp_lanes) : warps * warp_lanes;
  const std::uint64_t rounds = std::max<std::uint64_t>(divide_up(trips, width), 1);
  std::uint64_t most = limits.blocks_beside_dispatcher(warps);
  if (request.teams > 0) most = std::min<std::uint64_t>(most, request.teams);
  return {static_cast<std::uint32_t>(divide_up(rounds, divide_up(rounds, most))), static_cast<std::uint32_t>(warps),
          !known && bound == 0, trips <= plan.brief_trip_count && bound == 0};
}

}  // namespace

// A program that leaves the number of teams open has not bounded its threads in all.
std::uint32_t solo_lane_bound(const ptx::LeanPlan& plan, const LaunchRequest& request) {
  if (request.teams <= 0) return 0;
  return plan.has_parallel ? std::clamp<std::int64_t>(request.thread_limit, 0, UINT32_MAX) : 1;
}

std::uint32_t PtxLimits::max_warps() const { return std::clamp(function.max_lanes_per_group / warp_lanes, 2U, 32U); }

// A multiprocessor has four register files, which it hands out to warps in units of 256.
std::uint32_t PtxLimits::resident_blocks(std::uint32_t warps, std::uint32_t dynamic_group_bytes) const {
  constexpr std::uint32_t register_files = 4;
  constexpr std::uint32_t register_unit = 256;
  constexpr std::uint32_t driver_group_bytes = 1024;
  const std::uint32_t warp_slots = device.max_lanes_per_unit / warp_lanes;
  const std::uint32_t warp_registers = round_up(std::max(function.registers_per_lane, 1U) * warp_lanes, register_unit);
  const std::uint32_t by_registers = device.registers_per_unit / register_files / warp_registers * register_files;
  const std::uint32_t by_memory =
      device.group_bytes_per_unit / (function.group_bytes + dynamic_group_bytes + driver_group_bytes);
  const std::uint32_t per_unit = std::min({std::min(warp_slots, by_registers) / warps, by_memory, warp_slots / 2});
  return std::max(per_unit, 1U) * device.compute_units;
}

std::uint32_t PtxLimits::blocks_beside_dispatcher(std::uint32_t warps) const {
  const std::uint32_t blocks = resident_blocks(warps);
  return device.compute_units >= many_units ? blocks - blocks / device.compute_units : blocks;
}

std::uint32_t preferred_workers(const PtxLimits& limits, const ptx::LeanPlan& plan) {
  if (plan.teams_are_lanes) return widest_solo_block(limits);
  if (!plan.scales_freely || plan.grain == ptx::LeanPlan::Grain::team || !enabled(Optimisation::geometry))
    return default_threads;
  // Only lanes can be more than omp_get_max_threads says, since the program cannot count them.
  const std::uint32_t most =
      std::min(plan.threads_are_lanes ? max_preferred_workers : default_threads, limits.max_warps() - 1);
  const auto resident = [&](std::uint32_t workers) { return limits.resident_blocks(workers + 1) * workers; };
  std::uint32_t best = std::min(default_threads - 1, most);
  for (std::uint32_t workers = best + 1; workers <= most; ++workers)
    if (resident(workers) > resident(best)) best = workers;
  return best;
}

PtxGeometry lean_geometry(const PtxLimits& limits, const ptx::LeanPlan& plan, const LaunchRequest& request,
                          std::uint32_t preferred) {
  if (plan.teams_are_lanes) return solo_geometry(limits, plan, request, preferred);
  const std::uint32_t workers = lean_workers(limits, plan, request, preferred);
  return {static_cast<std::uint32_t>(std::min<std::uint64_t>(lean_teams(limits, plan, request, workers), INT32_MAX)),
          workers + 1, false, !plan.has_parallel || workers + 1 == device::dispatcher_warps};
}

PtxGeometry limited_geometry(const PtxLimits& limits, const ptx::LeanPlan& plan, std::uint32_t workers_per_unit) {
  const std::uint32_t warps = std::min(default_threads + (plan.teams_are_lanes ? 0 : 1), limits.max_warps());
  return {std::min(limits.resident_blocks(warps), workers_per_unit / default_threads * limits.device.compute_units),
          warps};
}

PtxGeometry gcc_runtime_geometry(const PtxLimits& limits, const LaunchRequest& request,
                                 std::uint32_t dynamic_group_bytes) {
  const auto warps = static_cast<std::uint32_t>(
      std::min<std::int64_t>(request.thread_limit > 0 ? request.thread_limit : default_threads, limits.max_warps()));
  const std::uint32_t resident = limits.resident_blocks(warps, dynamic_group_bytes);
  // The kernel loops over any further teams that the program requires.
  const std::int64_t wanted = request.teams > 0 ? request.teams : modest_teams_per_unit * limits.device.compute_units;
  return {static_cast<std::uint32_t>(std::min<std::int64_t>(wanted, resident)), warps};
}

std::array<std::uint32_t, 3> openacc_ptx_geometry(const PtxLimits& limits, std::array<std::uint32_t, 3> dimensions) {
  // A vector longer than a warp takes one of the block's 16 barriers for each worker, and the gang takes one.
  constexpr std::uint32_t max_long_vectors = 15;
  auto& [gangs, workers, vector] = dimensions;
  if (vector == 0) vector = warp_lanes;
  if (workers == 0)
    workers =
        std::clamp(limits.function.max_lanes_per_group / vector, 1U, vector > warp_lanes ? max_long_vectors : 32U);

  if (std::uint64_t{workers} * vector > limits.function.max_lanes_per_group)
    fail(
        "The Nvidia accelerator has insufficient resources for {} workers with vectors of {} in {}: choose num_workers "
        "and vector_length so that their product is at most {}",
        workers, vector, limits.function.name, limits.function.max_lanes_per_group);
  if (workers > max_long_vectors && vector > warp_lanes)
    fail(
        "The Nvidia accelerator has insufficient barrier resources for {} workers with vectors of {} in {}: use at "
        "most {} workers, or vector_length({})",
        workers, vector, limits.function.name, max_long_vectors, warp_lanes);

  if (gangs == 0) gangs = limits.blocks_beside_dispatcher(divide_up(workers * vector, warp_lanes));
  return dimensions;
}

}  // namespace doorbell
