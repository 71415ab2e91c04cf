// `-fopenmp-target-jit` leaves LLVM bitcode in the program, to be compiled when a device is first used.
#pragma once

#include <string>

#include "plugin/images/clang_code.h"

namespace doorbell {

/// A code object for an AMD GPU, or PTX for an NVIDIA one. It uses the machine's libLLVM, and for AMD its ld.lld, and
/// throws an Error that says which is missing.
std::string compile_bitcode(const ClangCode& code, const DeviceInfo& device);

}  // namespace doorbell
