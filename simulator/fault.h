#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace doorbell::sim {

/// Something that stops the device. It is thrown where the cause is known; the callers add who ran into it.
struct Fault : std::runtime_error {
  enum class Kind { unmapped, read_only, aperture, instruction, trap, packet };

  Fault(Kind kind, const std::string& cause, uint64_t address = 0)
      : runtime_error(cause), kind(kind), address(address) {}

  Kind kind;
  uint64_t address;
};

}  // namespace doorbell::sim
