#pragma once

#include <cstddef>
#include <vector>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {

/// A load whose address moves on by its own width with each iteration of a shared-out loop.
struct StreamingLoad {
  std::size_t index;
  std::size_t bytes;
};

/// One for each address register, following the iteration number from statement `quotient` of a StaticSchedule. It is
/// a guess, good only for hints.
std::vector<StreamingLoad> find_streaming_loads(const Body& body, const Flow& flow, std::size_t quotient);

}  // namespace doorbell::ptx
