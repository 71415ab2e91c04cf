#include "plugin/images/clang_geometry.h"

#include <algorithm>
#include <limits>

#include "plugin/core/settings.h"

namespace doorbell {
namespace {

using Mode = ClangKernelConfiguration::Mode;

constexpr std::uint32_t max_teams_per_unit = 32;
/// More teams than fit at once let the hardware even out the load, but each must have enough to do to pay for its
/// start.
constexpr std::uint64_t min_iterations_per_thread = 4;
constexpr std::uint64_t max_rounds = 64;
constexpr std::uint64_t max_rounds_of_iterations = 4;

/// For a dynamic schedule each thread takes a record from `malloc` for each of its team's chunks, and nothing checks
/// that it got one. That is most of such a kernel's time, and CUDA's usual heap surely holds this many.
constexpr std::uint64_t max_allocating_threads = 32768;

/// A dynamic schedule keeps a few words in shared memory. A kernel with none calls `malloc` for the program, perhaps
/// seldom, and one that has the device runtime's stack there calls it only if that fills.
bool has_dynamic_schedule(const Function& function, std::uint8_t mode, bool calls_malloc) {
  constexpr std::uint32_t shared_stack_bytes = 1536;
  return calls_malloc && mode == Mode::spmd && function.group_bytes > 0 && function.group_bytes < shared_stack_bytes;
}

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t step) { return (value + step - 1) / step; }

}  // namespace

ClangGeometry::ClangGeometry(const DeviceInfo& device, const Function& function,
                             const ClangKernelConfiguration& configuration, TeamBounds bounds, bool calls_malloc)
    : device_(device),
      function_(function),
      configuration_(configuration),
      bounds_(bounds),
      max_threads_(device.max_lanes_per_group),
      uses_occupancy_(enabled(Optimisation::geometry)),
      allocates_per_thread_(has_dynamic_schedule(function, configuration.mode, calls_malloc)) {
  if (function.max_lanes_per_group > 0) max_threads_ = std::min(max_threads_, function.max_lanes_per_group);
  if (configuration.max_threads > 0) max_threads_ = std::min<std::uint32_t>(max_threads_, configuration.max_threads);
  // The sizes that the compiler assumes when the program names none.
  const std::int32_t usual = device.architecture == Architecture::amdgcn ? 256 : 128;
  default_threads_ = std::min<std::uint32_t>(max_threads_, std::max(usual, configuration.min_threads));
}

ClangGeometry::Shape ClangGeometry::choose(const LaunchRequest& request) const {
  const std::uint32_t threads = choose_threads(request);
  std::uint64_t teams = request.teams;
  if (request.teams <= 0) {
    teams = choose_teams(request, threads);
    if (bounds_.teams > 0 && (configuration_.mode & Mode::no_loop) == 0) teams = std::min(teams, bounds_.teams);
  }
  // HSA counts a grid in lanes, and the device runtime numbers them with an int.
  const std::uint64_t most = std::numeric_limits<std::int32_t>::max() / threads;
  return {static_cast<std::uint32_t>(std::min(teams, most)), threads};
}

std::uint32_t ClangGeometry::choose_threads(const LaunchRequest& request) const {
  const std::uint32_t serial_wave = configuration_.mode == Mode::generic ? device_.lanes_per_wave : 0;
  if (request.thread_limit > 0) return std::min<std::uint64_t>(max_threads_, request.thread_limit + serial_wave);
  // The compiler fixes the size of a team's chunk, so fewer threads make fewer calls.
  const bool one_wave = allocates_per_thread_ && request.teams <= 0;
  const std::uint32_t usual = one_wave ? std::min(default_threads_, device_.lanes_per_wave) : default_threads_;
  return bounds_.threads > 0 ? std::min<std::uint64_t>(usual, bounds_.threads + serial_wave) : usual;
}

std::uint64_t ClangGeometry::choose_teams(const LaunchRequest& request, std::uint32_t threads) const {
  if ((configuration_.mode & Mode::no_loop) != 0)
    return std::max<std::uint64_t>(1, divide_up(request.trip_count, threads));

  std::uint64_t resident =
      uses_occupancy_ ? resident_teams(threads, request.dynamic_group_bytes) : 4 * device_.compute_units;
  if (allocates_per_thread_) resident = std::min(resident, max_allocating_threads / threads);
  if (request.trip_count == 0) return resident;
  // Only a combined construct spreads the counted loop over threads. Otherwise an iteration takes a whole team.
  const std::uint64_t useful =
      configuration_.mode == Mode::spmd ? divide_up(request.trip_count, threads) : request.trip_count;
  if (!bounds_.reuses_teams) return useful;
  // Every team of a reduction takes its turn at one counter, so a second round costs more than it evens out.
  const bool reduces = configuration_.reduction_records > 0 && configuration_.reduction_record_bytes > 0;
  if (useful <= resident || reduces || allocates_per_thread_ || !uses_occupancy_) return std::min(useful, resident);
  // An iteration that takes a whole team pays for its start, and neighbours then run together and share the cache.
  if (configuration_.mode != Mode::spmd && useful <= resident * max_rounds_of_iterations) return useful;
  // Whole rounds, or the last would leave most of the device idle.
  return resident * std::clamp<std::uint64_t>(useful / (resident * min_iterations_per_thread), 1, max_rounds);
}

std::uint64_t ClangGeometry::resident_teams(std::uint32_t threads, std::uint32_t dynamic_group_bytes) const {
  const std::uint64_t lanes = round_up(threads, device_.lanes_per_wave);
  std::uint64_t per_unit = std::min<std::uint64_t>(max_teams_per_unit, device_.max_lanes_per_unit / lanes);
  if (function_.registers_per_lane > 0 && device_.registers_per_unit > 0)
    per_unit = std::min(per_unit, device_.registers_per_unit / (round_up(function_.registers_per_lane, 8) * lanes));
  if (const std::uint64_t group_bytes = std::uint64_t{function_.group_bytes} + dynamic_group_bytes; group_bytes > 0)
    per_unit = std::min(per_unit, device_.group_bytes_per_unit / group_bytes);
  return std::max<std::uint64_t>(per_unit, 1) * device_.compute_units;
}

}  // namespace doorbell
