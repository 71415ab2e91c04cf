// `doorbell cc`: a compiler command, made to build for a list of targets.
#pragma once

#include <string>
#include <vector>

#include "tools/process.h"

namespace doorbell::tools {

/// Returns the compiler's status. `verbose` prints each command first.
int compile(const std::vector<std::string>& targets, const CommandLine& command, bool verbose);

}  // namespace doorbell::tools
