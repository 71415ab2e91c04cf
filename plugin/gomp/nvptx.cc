#include "plugin/gomp/vendor.h"

namespace doorbell::gomp {

const Vendor vendor{
    .architecture = Architecture::nvptx,
    .name = "nvptx",
    .profiling_api = 1,
    .synchronous_follows_queues = true,
    .bad_free_message = "invalid device address",
};

}  // namespace doorbell::gomp
