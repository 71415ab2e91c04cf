#pragma once

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// A 64-bit division is a call of a hundred instructions, and GCC makes one for each share and each collapsed index.
/// This does it in 32 bits whenever both operands fit.
void shorten_divisions(Body& body);

}  // namespace doorbell::ptx
