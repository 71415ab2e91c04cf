// What OpenMP's and OpenACC's launches share.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "plugin/core/kernel.h"

namespace doorbell::gomp {

/// What a libgomp with sessions keeps for us, from the start of a region until its launch. It fills the argument table
/// here, on the host, so that the table travels with the kernel and needs neither an allocation nor a copy of its own.
struct LaunchSession {
  DeviceAddress device_table;
  std::size_t host_words;
  alignas(16) std::array<std::uint64_t, 254> host_table;

  LaunchRequest request() const {
    return {.arguments = std::span(host_table).first(host_words), .argument_table = device_table};
  }
};

}  // namespace doorbell::gomp
