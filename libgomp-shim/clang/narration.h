#pragma once

namespace doorbell::clang {

/// Starts telling what LIBOMPTARGET_INFO asks for, if it is set.
void start_narration();

}  // namespace doorbell::clang
