// This folder's code for NVIDIA GPUs, as the PTX that Clang made of it. Each text is followed by a zero byte.
#pragma once

#include <string_view>
#include <vector>

namespace doorbell::device {

std::string_view courier_ptx();
/// To be linked with an image of GCC's.
std::vector<std::string_view> gcc_runtime_ptx();

}  // namespace doorbell::device
