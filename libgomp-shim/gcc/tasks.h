// How constructs take part in libgomp's tasking.
//
// Outside a parallel region libgomp is told nothing: its host tasks run at once there, and every wait is a call that
// the shim interposes. Inside one, each `nowait` construct has a carrier, a target task of libgomp's own with the same
// dependences that ends when the construct does.
#pragma once

#include "libgomp-shim/gcc/libgomp.h"
#include "libgomp-shim/mapping/construct.h"
#include "libgomp-shim/mapping/timeline.h"

namespace doorbell::gcc {

/// For a construct or a routine with no `depend` that runs at once.
inline void await_earlier_transfers() {
  if (mapping::Timeline* timeline = mapping::Timeline::busy_on_this_thread()) [[unlikely]]
    timeline->wait({});
}

void execute_as_task(mapping::Construct::Lease construct, unsigned flags, void** depend);

/// Runs or defers the construct, as `flags` and `depend` of a GOMP_target_* call say.
inline void execute(mapping::Construct::Lease construct, unsigned flags, void** depend) {
  if ((flags & gomp_flag::nowait) != 0 || depend) return execute_as_task(std::move(construct), flags, depend);
  await_earlier_transfers();
  construct->run();
}

/// For a construct that libgomp will run on the host. Returns the flags to give it.
unsigned before_host_fallback(unsigned flags, void** depend);

void before_dependent_task(void** depend, bool creates_task);
void after_wait();

}  // namespace doorbell::gcc
