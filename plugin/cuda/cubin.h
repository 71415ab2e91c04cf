#pragma once

#include <set>
#include <string>
#include <string_view>

namespace doorbell::cuda {

/// The kernels whose stack NVIDIA's linker could not bound, which the driver does not tell. None if `cubin` cannot be
/// read.
std::set<std::string> kernels_with_unbounded_stacks(std::string_view cubin);

}  // namespace doorbell::cuda
