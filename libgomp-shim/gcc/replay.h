#pragma once

#include "libgomp-shim/mapping/mapping_error.h"

namespace doorbell::gcc {

/// Test suites and job scripts look for libgomp's own message, so this makes the same mistake in libgomp's table, and
/// libgomp ends the process. It returns where the mistake cannot be repeated.
void replay_to_libgomp(const mapping::MappingError& error);

}  // namespace doorbell::gcc
