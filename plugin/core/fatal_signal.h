#pragma once

#include "plugin/core/api.h"

namespace doorbell {

/// Makes `fatal` end the process with `abort`. LLVM's libomp needs that: its exit handlers, run by one of our threads,
/// would free what the program's threads are using.
DOORBELL_API void abort_on_fatal_errors();

}  // namespace doorbell
