// How constructs take part in libgomp's tasking.
//
// Outside a parallel region libgomp is told nothing: its host tasks run at once there, and every wait is a call that
// the shim interposes. Inside one, each `nowait` construct has a carrier, a target task of libgomp's own with the same
// dependences that ends when the construct does.
#pragma once

#include "libgomp-shim/mapping/construct.h"

namespace doorbell::gcc {

/// Runs or defers the construct, as `flags` and `depend` of a GOMP_target_* call say.
void execute(mapping::Construct::Lease construct, unsigned flags, void** depend);

/// For a construct with no `depend` that runs at once.
void await_earlier_transfers();

/// For a construct that libgomp will run on the host. Returns the flags to give it.
unsigned before_host_fallback(unsigned flags, void** depend);

void before_dependent_task(void** depend, bool creates_task);
void after_wait();

}  // namespace doorbell::gcc
