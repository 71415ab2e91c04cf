// The wording that all mistakes share.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "simulator/address_space.h"

namespace doorbell::sim {

/// "heat.c:12 (solve._omp_fn.1+0x34)", or what is known of it.
std::string source_location(const AddressSpace& memory, uint64_t pc);

/// Lines that name `pc` and the calls that led to it, given by their return addresses with the outermost first.
std::string backtrace(const AddressSpace& memory, uint64_t pc, std::span<const uint64_t> returns);

/// Reports a mistake and ends the process. Of several at once, only the first is told.
[[noreturn]] void stop(const std::string& report);

}  // namespace doorbell::sim
