// Puts plugin/device/gcc_support.cc, gcc_locks.cc and gcc_math.cc under an image's code.
#pragma once

#include <cstdint>

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

// Each is followed by the name of the function that ours replaces.
inline constexpr std::string_view math_replacement = "doorbell_math_";
inline constexpr std::string_view lock_replacement = "doorbell_lock_";

void replace_functions(Program& program, std::string_view prefix);

/// `abort` and `exit` say which they were before they trap.
void report_deaths(Program& program);
/// Lets a kernel that is not ours take part in that. `number` is its place in the image's table.
void prepare_entry(Program& program, Definition& kernel, std::uint32_t number);

/// Takes libgomp's record of a team from shared memory.
void keep_teams_off_the_heap(Program& program);

/// Makes the function stop with an incident if its frame does not fit the soft stack.
void check_stack(Program& program, Definition& function);

}  // namespace doorbell::ptx
