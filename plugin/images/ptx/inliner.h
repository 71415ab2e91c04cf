#pragma once

#include <cstddef>

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Puts callees' bodies in place of calls, which the driver's compiler never does. Our runtime's functions, the
/// `required` ones and tiny ones always go in; others do until they add up to `budget` statements.
void inline_calls(Program& program, Definition& function, std::size_t budget, const Names& required = {});

}  // namespace doorbell::ptx
