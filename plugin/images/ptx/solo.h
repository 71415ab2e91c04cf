// Where a program cannot count its teams or their threads, each iteration of `distribute` can be a team of one thread,
// run by one lane. Nothing is then shared or waited for, and GCC's scheduling folds away to leave the loop's body.
#pragma once

#include <optional>

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Readies the body of a parallel region to be called by such a team. False if it might notice.
bool make_body_solo(Definition& body);

/// Makes a region's own code run the teams of its lane, one after another. Whole blocks call it. Gives whether teams
/// are counted with a sign, or nothing if a team does too much besides its iterations.
std::optional<bool> loop_over_solo_teams(Program& program, Definition& main);

/// Simplifies that function, once the body is inlined. False if it must not or should not be used after all.
bool simplify_solo_teams(Definition& main, bool counts_with_sign);

/// For the simplified function, LeanPlan::brief_trip_count. 0 if nothing bounds the time that an iteration takes.
std::uint32_t brief_trip_count(const Body& main);

}  // namespace doorbell::ptx
