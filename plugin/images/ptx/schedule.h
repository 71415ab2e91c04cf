#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {

/// The routines that say how many share a loop, and which of them is asking.
struct Queries {
  std::string_view count;
  std::string_view index;
};
inline constexpr Queries team_queries{"omp_get_num_teams", "omp_get_team_num"};
inline constexpr Queries thread_queries{"omp_get_num_threads", "omp_get_thread_num"};

/// Where GCC divides a loop evenly among threads or teams:
///   quotient = n / count, remainder = n % count; if (index < remainder) ++quotient, remainder = 0;
///   first = quotient * index + remainder
struct StaticSchedule {
  std::size_t count_call;
  std::size_t index_call;
  std::size_t divide;
  std::size_t remainder;
  std::vector<std::size_t> index_copies;  ///< The moves and conversions that pass the index on.
};

/// Nothing unless the body asks for the count and the index once each, and uses them for that alone. Its work is then
/// the same for any count.
std::optional<StaticSchedule> find_static_schedule(const Body& body, const Flow& flow, const Queries& queries);

/// Has the index come from `source`, a register as wide as the division.
void take_index_from(std::string_view source, const Body& body, const StaticSchedule& schedule, Edits& edits);

/// Whether `name` is what statement `source` computed, give or take the adjustment for the remainder.
bool comes_from(const Body& body, const Flow& flow, std::string_view name, std::size_t source, int depth = 3);

}  // namespace doorbell::ptx
