#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {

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
std::optional<StaticSchedule> find_static_schedule(const Body& body, const Flow& flow, std::string_view count_function,
                                                   std::string_view index_function);

}  // namespace doorbell::ptx
