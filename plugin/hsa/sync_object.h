#pragma once

#include <memory>

#include "plugin/core/sharing.h"

namespace doorbell::hsa {

/// A DRM sync object, which is what a semaphore's descriptor holds on AMD's drivers. AQL cannot name one, so the host
/// waits and signals.
std::unique_ptr<ExternalSemaphore> import_sync_object(ExternalSemaphore::Kind kind, int descriptor);

}  // namespace doorbell::hsa
