#include "plugin/gomp/vendor.h"

namespace doorbell::gomp {

const Vendor vendor{
    .architecture = Architecture::amdgcn,
    .name = "gcn",
    .profiling_api = 4,
    .synchronous_follows_queues = false,
    .pinned_memory_is_locked = true,
    .profiled_free_bytes = 0,
    .bad_free_message =
        "GCN fatal error: Could not free device memory\n"
        "Runtime message: HSA_STATUS_ERROR_INVALID_ALLOCATION: The requested allocation is not valid.",
};

}  // namespace doorbell::gomp
