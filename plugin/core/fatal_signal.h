#pragma once

#include "plugin/core/api.h"

namespace doorbell {

/// Makes `fatal` end the process with `abort`. LLVM's libomp needs that: its exit handlers, run by one of our threads,
/// would free what the program's threads are using.
DOORBELL_API void abort_on_fatal_errors();

/// This thread's signal handler has called `exit`, which shuts the driver down under the threads that still wait for
/// kernels. From now on `fatal` stops any of those in silence, so that the exit keeps its status.
void note_exit_from_signal_handler();

}  // namespace doorbell
