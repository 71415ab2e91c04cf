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
inline constexpr std::string_view block_merge = "doorbell_block_merge_";
inline constexpr std::string_view abreast_merge = "doorbell_abreast_merge_";
inline constexpr std::string_view abreast_fetch = "doorbell_abreast_fetch_";

/// Whether this is one of the program's own merges in OpenMP code. An atomic operation keeps GCC's guard, since a
/// function that calls nothing does not tell the runtime that it is inside `simd`.
inline bool is_merge(const Statement& statement) {
  return statement.kind == Statement::Kind::call &&
         statement.name.starts_with(statement.guard.empty() ? warp_merge : lane_merge);
}

/// Whether to make the merge twice is the same as once.
bool is_idempotent(const Statement& merge);
/// The instruction that gives the merge at `index` its value.
const Statement* merged_value(const Body& body, std::size_t index);

/// Rewrites the `functions`, which are all that the image can run.
void convert_merges(Program& program, const Names& functions, bool is_openmp);

/// Whether a load can only be fetching a pointer or a private value, and not something that others merge into.
bool is_incidental_load(const Body& body, const Flow& flow, const Statement& load);

}  // namespace doorbell::ptx
