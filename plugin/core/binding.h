// Gives each MPI rank one GPU, by hiding the others from the vendors' drivers. OpenMP and the program's own CUDA or HIP
// code then agree on which device 0 is.
#pragma once

#include <string>
#include <vector>

#include "plugin/core/api.h"
#include "plugin/core/device_info.h"
#include "plugin/core/settings.h"

namespace doorbell {

/// CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES.
DOORBELL_API const char* visibility_variable(Architecture architecture);

/// The GPUs that the driver would show, as that variable names them. Starts no driver.
DOORBELL_API std::vector<std::string> visible_gpus(Architecture architecture, const Settings& settings);

/// Does nothing unless the settings ask for it and a launcher has given this process a rank. It must come before any
/// driver starts, and acts once: on this process, and on those that it starts.
DOORBELL_API void bind_to_rank(const Settings& settings);

}  // namespace doorbell
