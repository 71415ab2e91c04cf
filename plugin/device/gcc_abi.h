// The state that GCC's generated PTX expects of its runtime, a word per warp. An OpenMP thread is a warp whose lanes
// all do the same, except inside `simd`.
#pragma once

#include "plugin/device/intrinsics.h"

namespace doorbell::device {

extern "C" {
/// The soft stack's pointer.
extern DEVICE_SHARED uint64_t __nvptx_stacks[32];
/// 0 outside `simd`, where only lane 0 may have side effects; all ones inside.
extern DEVICE_SHARED uint32_t __nvptx_uni[32];

/// Every warp calls this as its kernel starts. A `stack_floor` of 0 turns off the overflow check.
void doorbell_enter_kernel(uint32_t kernel, uint64_t stack_floor);
}

}  // namespace doorbell::device
