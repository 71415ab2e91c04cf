// The front's side of each device call. They throw; front.cc catches.
#pragma once

#include "libgomp-shim/gcc/calls.h"

namespace doorbell::gcc::served {

#define DOORBELL_DECLARE(Result, name, version, parameters, arguments) \
  Result name(const void* caller DOORBELL_UNWRAP parameters);  // NOLINT(bugprone-macro-parentheses)
DOORBELL_DEVICE_CALLS(DOORBELL_DECLARE)
#undef DOORBELL_DECLARE

/// Replaces the routines' word for the default device, and refuses `omp_invalid_device`.
int routine_device(int device);

}  // namespace doorbell::gcc::served
