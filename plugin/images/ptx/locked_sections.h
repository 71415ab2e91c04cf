#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Turns into merges what is done under libgomp's lock for reductions. `functions` are all that the image can run.
void convert_locked_sections(Program& program, const Names& functions);

}  // namespace doorbell::ptx
