#pragma once

#include <memory>

#include "plugin/core/sharing.h"
#include "plugin/cuda/context.h"

namespace doorbell::cuda {

std::unique_ptr<Sharing> open_sharing(const Context& context);

}  // namespace doorbell::cuda
