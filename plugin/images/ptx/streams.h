#pragma once

#include <string_view>
#include <vector>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {

/// A lane has one iteration's loads in flight, too few to keep the memory busy. Where an address seems to move on by
/// its load's width with each iteration, this asks for the lane's next one as well. `iterations` are the registers that
/// hold the iteration's number, `stride` the one that says how far on the next is, and `more` whether there is one.
void prefetch_streams(const Body& body, const Flow& flow, const std::vector<std::string_view>& iterations,
                      std::string_view stride, std::string_view more, Edits& edits);

}  // namespace doorbell::ptx
