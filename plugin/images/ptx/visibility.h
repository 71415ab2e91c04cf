#pragma once

#include "plugin/images/ptx/schedule.h"

namespace doorbell::ptx {

/// Whether the body uses its own answers to these queries only to pick its part of some loops: evenly, by chunks, or
/// with a stride. It then has no way to notice, or to show, how many there are.
bool only_shares_out_work(const Body& body, const Flow& flow, const Queries& queries);

/// Whether an atomic update outside the body's loops may add something for a thread or a team that had no iterations.
/// What goes round through a statement that `ends` is no loop.
bool counts_members(const Body& body, const Flow& flow, const Flow::Test& ends = {});

}  // namespace doorbell::ptx
