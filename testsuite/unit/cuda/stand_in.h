// Controls of a stand-in for NVIDIA's driver. Its device memory is the host's and its streams are threads. It cannot
// run PTX: it plays the part of our own kernels that take envelopes, and any other kernel does nothing, except that one
// named "faults" does so.
#pragma once

#include <string>

#include "plugin/core/api.h"

namespace doorbell::stand_in {

struct Counts {
  long calls = 0;
  long live_objects = 0;  ///< Allocations, modules, links, streams and events.
  long launches = 0;
  long compilations = 0;
  long event_waits = 0;
  long event_records = 0;
};

DOORBELL_API Counts counts();
/// Forgets faults and failures, and has this many devices.
DOORBELL_API void reset(int devices = 1);
/// Makes the call that many from now fail.
DOORBELL_API void fail_call(long calls_from_now);
/// The name of the call that failed so, or empty.
DOORBELL_API std::string failed_call();
/// Another process has the GPU to itself.
DOORBELL_API void lend_exclusively();
/// Holds up the default stream, as the program's own kernel would, for one query.
DOORBELL_API void occupy_default_stream();
DOORBELL_API bool default_stream_is_busy();
/// Makes each kernel wait for a time slice, until the next reset.
DOORBELL_API void share_gpu();
/// Makes a dispatcher stay until it is told to leave, until the next reset.
DOORBELL_API void let_dispatchers_linger();

}  // namespace doorbell::stand_in
