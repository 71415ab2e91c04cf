// The two forms in which GCC's device runtime learns the device address of each `declare target indirect` function.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugin/core/memory.h"

namespace doorbell {

/// Pairs of host and device address, ended by a zero. GCC 14 and later.
std::vector<std::uint64_t> gcc_indirect_list(std::span<const std::uint64_t> host,
                                             std::span<const DeviceAddress> device);

/// The same pairs in libgomp's open-addressed hash table. GCC 16 and later.
std::vector<std::uint64_t> gcc_indirect_table(std::span<const std::uint64_t> host,
                                              std::span<const DeviceAddress> device);

}  // namespace doorbell
