#pragma once

#include <cstdint>

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// A bit for each of the first 32 words of a region's table through which its code, a body without inner blocks, does
/// nothing but load.
std::uint32_t read_only_arguments(const Body& main);

}  // namespace doorbell::ptx
