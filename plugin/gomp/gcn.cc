#include "plugin/gomp/vendor.h"

namespace doorbell::gomp {

const Vendor vendor{
    .architecture = Architecture::amdgcn,
    .name = "gcn",
    .profiling_api = 4,
    .synchronous_follows_queues = false,
    .runs_nowait = true,
    .pinned_memory_is_locked = true,
    .profiled_free_bytes = 0,
};

}  // namespace doorbell::gomp
