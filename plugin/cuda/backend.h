#pragma once

#include <memory>

#include "plugin/core/backend.h"

namespace doorbell::cuda {

std::unique_ptr<Backend> start_backend(int device);

}  // namespace doorbell::cuda
