#pragma once

#include "plugin/images/ptx/rewrite.h"

namespace doorbell::ptx {

/// As `rewrite`, which takes milliseconds for each kernel, but from the cache if this build has done it before.
Rewritten rewrite_once(const Source& source, unsigned device_target);

}  // namespace doorbell::ptx
