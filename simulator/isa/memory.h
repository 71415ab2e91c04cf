#pragma once

#include <array>
#include <cstdint>

#include "simulator/isa/step.h"

namespace doorbell::sim {

/// What a load, a store or an atomic step is about to touch.
struct Access {
  Access(const Wave& wave, const Step& step);

  uint64_t lanes;  ///< A scalar access counts as lane 0.
  unsigned bytes;
  /// For each of `lanes`, a flat address: LDS and private memory appear in their apertures.
  std::array<uint64_t, max_lanes> addresses;
};

}  // namespace doorbell::sim
