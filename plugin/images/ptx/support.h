// Puts plugin/device/gcc_support.cc, gcc_locks.cc, gcc_math.cc and gcc_output.cc under an image's code.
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

/// Makes all that `roots` lead to call our `vprintf` in place of the driver's, and returns ours as a text of its own,
/// or nothing if there is no such call. It comes last, and stays apart, so that callers compile exactly as they did.
std::string stream_output(Program& program, const Names& roots, const Requirements& requirements);

/// Takes libgomp's record of a team from shared memory.
void keep_teams_off_the_heap(Program& program);

/// GCC leaves no room for variadic arguments in the stack that a lane has inside `simd`, so a `printf` there overwrites
/// the saved stack pointer and what lies beyond it.
void make_room_for_simd_arguments(Definition& function);

/// Makes the function stop with an incident if its frame does not fit the soft stack.
void check_stack(Program& program, Definition& function);

}  // namespace doorbell::ptx
