#include "plugin/images/gcn_geometry.h"

#include <algorithm>
#include <cstdlib>

#include "plugin/core/error.h"
#include "plugin/core/settings.h"

namespace doorbell {
namespace {

/// GCC's device runtime has room for no more.
constexpr std::uint32_t thread_limit_of_runtime = 16;

/// The waves that hide a compute unit's memory latency. Every further team only adds its start-up and its share of a
/// reduction. An OpenMP team's start-up is the dearer by far.
constexpr std::uint32_t openmp_waves_per_unit = 16;
constexpr std::uint32_t openmp_teams_per_unit = 2;
constexpr std::uint32_t openacc_waves_per_unit = 32;
constexpr std::uint32_t openacc_default_workers = 8;

/// As in GCC's own plugin, 0 is the same as not being set.
template <class Count>
void read_count(const char* name, Count& count, std::uint64_t limit) {
  const std::uint64_t value = environment_count(name).value_or(0);
  if (value > limit) fail("{} is {}, and the limit is {}", name, value, limit);
  if (value != 0) count = value;
}

}  // namespace

GcnConvention GcnConvention::of(unsigned library_version, unsigned device_version, bool loops_over_teams) {
  GcnConvention convention;
  convention.loops_over_teams = loops_over_teams;
  convention.stacks_are_scratch = device_version < 3;
  convention.has_low_latency_pool = library_version >= 3;
  convention.uses_occupancy = enabled(Optimisation::geometry);
  convention.logs_launches = std::getenv("GCN_DEBUG") != nullptr || settings().log_level == LogLevel::debug;

  // Of each pair, the second wins.
  for (const char* name : {"GCN_NUM_GANGS", "GCN_NUM_TEAMS"}) read_count(name, convention.teams, INT32_MAX);
  for (const char* name : {"GCN_NUM_WORKERS", "GCN_NUM_THREADS"}) read_count(name, convention.threads, INT32_MAX);
  read_count("GCN_HEAP_SIZE", convention.heap_bytes, INT64_MAX);
  read_count("GCN_STACK_SIZE", convention.stack_bytes, convention.stacks_are_scratch ? 7_MiB : 1024_MiB);
  // GCC 12 compiles the arena's size in.
  if (!convention.stacks_are_scratch) read_count("GCN_TEAM_ARENA_SIZE", convention.arena_bytes, 1024_MiB);
  convention.stack_bytes = round_up(convention.stack_bytes, 256);
  convention.arena_bytes = round_up(convention.arena_bytes, 256);
  if (const auto bytes = environment_count("GOMP_GCN_LOWLAT_POOL"))
    convention.low_latency_bytes = std::min<std::uint64_t>(*bytes, UINT32_MAX);
  return convention;
}

std::uint64_t GcnConvention::stack_for(std::uint64_t needed) const {
  // Half of the usual size is left for the device runtime's frames, and for calls that the code does not show.
  return std::max<std::uint64_t>(stack_bytes, round_up(needed + stack_bytes / 2, 256));
}

GcnGeometry::GcnGeometry(const GcnConvention& convention, const DeviceInfo& device, const Function& function,
                         const std::array<std::int32_t, 3>& openacc_dimensions, std::uint64_t stack_bytes)
    : convention_(convention),
      units_(device.compute_units),
      unit_group_bytes_(std::min<std::uint32_t>(device.group_bytes_per_unit, 64_KiB)),
      own_group_bytes_(function.group_bytes),
      // The device finds a team's arena and a thread's stack with 32-bit arithmetic, some of it signed.
      workspace_budget_(std::min(device.memory_bytes / 4, 2048_MiB - 1)),
      stack_bytes_(stack_bytes),
      waves_per_unit_(std::min(device.max_lanes_per_unit, device.registers_per_unit / function.registers_per_lane) /
                      gcn_lanes_per_thread),
      max_threads_(std::min(function.max_lanes_per_group / gcn_lanes_per_thread, thread_limit_of_runtime)),
      // GCC's own plugin holds gfx900 to four threads, because of a fault in that hardware.
      default_threads_(device.target.starts_with("gfx900") ? std::min(max_threads_, 4U) : max_threads_),
      openacc_dimensions_(openacc_dimensions) {}

std::uint32_t GcnGeometry::teams_that_fit(std::uint32_t threads, std::uint32_t arena_bytes) const {
  const std::uint64_t stacks = threads * stack_bytes_;
  return std::clamp<std::uint64_t>(workspace_budget_ / std::max<std::uint64_t>(arena_bytes + stacks, 1), 1, INT32_MAX);
}

GcnShape GcnGeometry::for_openmp(std::int64_t teams, std::int64_t thread_limit) const {
  if (convention_.threads != 0) thread_limit = convention_.threads;
  const std::uint32_t threads =
      thread_limit > 0 ? std::min<std::int64_t>(thread_limit, max_threads_) : default_threads_;

  if (convention_.teams != 0) return {convention_.teams, threads};
  if (teams == 1) return {1, threads};
  if (teams <= 0) {
    const std::uint32_t resident = std::min(waves_per_unit_, openmp_waves_per_unit) / threads;
    teams = units_ * (convention_.uses_occupancy ? std::clamp(resident, 1U, openmp_teams_per_unit) : 1);
  } else if (convention_.loops_over_teams) {
    teams = std::min<std::int64_t>(teams, units_ * openmp_teams_per_unit);
  }
  return {static_cast<std::uint32_t>(std::min<std::int64_t>(teams, teams_that_fit(threads, convention_.arena_bytes))),
          threads};
}

GcnShape GcnGeometry::for_openacc(const std::array<std::uint32_t, 3>& asked) const {
  const auto settled = [&](std::uint32_t by_user, std::size_t axis) -> std::uint32_t {
    return by_user != 0 ? by_user : std::max(openacc_dimensions_[axis], 0);
  };
  const std::uint32_t fixed_gangs = settled(convention_.teams, 0);
  std::uint32_t gangs = fixed_gangs != 0 ? fixed_gangs : asked[0];
  std::uint32_t workers = settled(convention_.threads, 1);
  if (workers == 0) workers = asked[1];

  const std::uint32_t waves =
      convention_.uses_occupancy ? std::min(waves_per_unit_, openacc_waves_per_unit) : openacc_waves_per_unit;
  if (workers == 0) workers = gangs == 0 ? openacc_default_workers : units_ * waves / gangs;
  workers = std::clamp(workers, 1U, max_threads_);
  if (gangs == 0) gangs = units_ * std::max(waves / workers, 1U);
  // The code depends on a count that was compiled in. Any other, OpenACC lets the runtime lower.
  return {fixed_gangs != 0 ? gangs : std::min(gangs, teams_that_fit(workers, 0)), workers};
}

std::uint32_t GcnGeometry::low_latency_pool(std::uint32_t teams) const {
  if (!convention_.has_low_latency_pool) return 0;
  const std::uint32_t share = unit_group_bytes_ / std::max(teams / units_, 1U);
  const std::uint32_t total = std::min(convention_.low_latency_bytes.value_or(share), unit_group_bytes_);
  return std::max(total, own_group_bytes_) - own_group_bytes_;
}

}  // namespace doorbell
