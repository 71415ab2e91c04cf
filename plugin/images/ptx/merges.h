// Turns GCC's compare-and-swap loops and locked sections into calls to plugin/device/gcc_merges.cc, where they only
// combine a value into memory.
#pragma once

#include <string_view>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

// Each is followed by the operation and the type, as in "add_f64".
inline constexpr std::string_view lane_merge = "doorbell_lane_merge_";
inline constexpr std::string_view warp_merge = "doorbell_warp_merge_";
inline constexpr std::string_view gather_merge = "doorbell_gather_merge_";

/// Rewrites the `functions`, which are all that the image can run.
void convert_merges(Program& program, const Names& functions, bool is_openmp);

/// Whether a load can only be fetching a pointer or a private value, and not something that others merge into.
bool is_incidental_load(const Body& body, const Flow& flow, const Statement& load);

}  // namespace doorbell::ptx
