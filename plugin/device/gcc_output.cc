// Takes the place of the driver's `vprintf`, which keeps a kernel's output until it ends and overwrites it in a flood.
#include "plugin/device/intrinsics.h"
#include "plugin/device/output.h"

namespace doorbell::device {
namespace {

struct Gpu {
  static uint64_t fetch_add(uint64_t* count, uint64_t more) {
    return __atomic_fetch_add(count, more, __ATOMIC_RELAXED);
  }
  // Neither load is volatile. Where a loop waits on one that is, the driver lets the rest of the warp go on alone, and
  // GCC's code cannot bear that: its lanes share one stack pointer.
  static uint64_t load(const uint64_t* word) {
    fence_device();
    return *word;
  }
  static uint64_t load_from_host(const uint64_t* word) {
    fence_system();
    return *word;
  }
  static void store(uint64_t* word, uint64_t value) { store_through(word, value); }
  /// For less time than the host needs to take `words`. Thousands of warps may be waiting.
  static void pause(uint64_t words) { pause_cycles(256 + 4 * min<uint64_t>(words, 1 << 20)); }
};

}  // namespace

extern "C" {

/// Set by the host.
OutputLink doorbell_output;

/// Lanes take turns. In lock step, one with room in the ring would otherwise wait for one that has none.
[[gnu::noinline]] int32_t doorbell_send_output(const char* format, const char* arguments) {
  int32_t result = -1;
  const uint32_t callers = lanes_here();
  for (uint32_t waiting = callers; waiting != 0; waiting &= waiting - 1) {
    if ((waiting & -waiting) == 1U << __nvvm_read_ptx_sreg_laneid() && format != nullptr)
      result = OutputWriter<Gpu>(doorbell_output).send(format, arguments);
    __nvvm_bar_warp_sync(callers);
  }
  fence_system();
  store_through(&doorbell_output.ring->has_news, 1U);
  return result;
}

/// Never launched. A kernel is charged for the registers of whatever it may call, if only on its way to `abort`, and
/// the driver would take 76 for this. A kernel's limit, which this one gets at load, also binds the local functions
/// that it calls.
DEVICE_KERNEL void doorbell_output_limiter(const char* format) { doorbell_send_output(format, format); }

int32_t doorbell_vprintf(const char* format, const char* arguments) { return doorbell_send_output(format, arguments); }
}

}  // namespace doorbell::device
