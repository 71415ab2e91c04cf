#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "plugin/images/ptx/trip_count.h"

namespace doorbell::ptx {

/// A kernel that runs on our runtime.
struct LeanPlan {
  /// What one iteration of the `distribute` loop occupies.
  enum class Grain { team, warp, lane };

  /// Per thread. Nothing where they cannot be bounded.
  std::optional<std::size_t> initial_stack_bytes;
  std::optional<std::size_t> worker_stack_bytes;

  bool has_teams = false;
  bool has_parallel = false;
  bool lacks_simd = false;         ///< Some parallel region works in one lane of each warp.
  bool threads_are_lanes = false;  ///< In all of its parallel regions.
  bool teams_are_lanes = false;    ///< Each has one thread, and a block has no initial warp. See solo.h.
  bool scales_freely = false;      ///< The program cannot tell how many teams there are.
  bool contends = false;           ///< They fight over a lock or a retry loop.
  Grain grain = Grain::team;
  std::optional<TripCount> trip_count;
  std::uint32_t read_only_arguments = 0;  ///< As for a Kernel.

  /// Where teams are lanes: one block ends a loop this short before a launch of many would.
  std::uint32_t brief_trip_count = 0;
  std::uint32_t dispatcher_slot = 0;  ///< 0: the resident dispatcher cannot run it.
};

/// How a kernel is to be launched, now that its image has been rewritten.
struct KernelPlan {
  std::string name;
  std::uint32_t number = 0;  ///< Its place in the image's table.
  std::optional<LeanPlan> lean;
  std::string obstacle;  ///< Why it is not lean.
  bool prints = true;
  bool reports_incidents = false;
};

}  // namespace doorbell::ptx
