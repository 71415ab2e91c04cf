#pragma once

#include <string>

namespace doorbell::tools {

/// Whether the file is a program whose DT_RPATH, which the loader searches before LD_LIBRARY_PATH, leads to LLVM's
/// offload runtime. False for anything else, and for a file that cannot be read.
bool rpath_holds_llvm_runtime(const std::string& path);

}  // namespace doorbell::tools
