#include "plugin/gomp/vendor.h"

namespace doorbell::gomp {

const Vendor vendor{
    .architecture = Architecture::nvptx,
    .name = "nvptx",
    .profiling_api = 1,
    .synchronous_follows_queues = true,
    .runs_nowait = false,
    .pinned_memory_is_locked = false,
    .profiled_free_bytes = ~std::size_t{0},
};

}  // namespace doorbell::gomp
