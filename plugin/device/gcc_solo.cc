// What a team of one thread, which is one lane, asks of the runtime. See plugin/images/ptx/solo.h.
#include "plugin/device/gcc_team.h"

namespace doorbell::device {
namespace {

DEVICE_INLINE uint32_t lanes_in_use() { return limited(warps() * warp_lanes, region_arguments().thread_limit); }

template <class T>
DEVICE_INLINE uint32_t take_all(bool up, T first, T end, T* from, T* to) {
  *from = first;
  *to = end;
  return up ? first < end : first > end;
}

}  // namespace

extern "C" {

/// No less than the count, in a lane that is not in use.
uint32_t doorbell_solo_number() {
  if (region_arguments().interleaves_warps != 0) return (warp() * blocks() + block()) * warp_lanes + lane();
  const uint32_t place = warp() * warp_lanes + lane();
  return place < lanes_in_use() ? block() * lanes_in_use() + place : ~0U;
}

uint32_t doorbell_solo_count() { return blocks() * lanes_in_use(); }

// One thread takes the whole loop at once, under any schedule. The further argument is the size of a chunk.
#define DEFINE_SCHEDULE(name, ...)                                                                                  \
  uint32_t doorbell_solo_GOMP_loop_##name##_start(int64_t first, int64_t end, int64_t step,                         \
                                                  __VA_OPT__(__VA_ARGS__, ) int64_t* from, int64_t* to) {           \
    return take_all(step > 0, first, end, from, to);                                                                \
  }                                                                                                                 \
  uint32_t doorbell_solo_GOMP_loop_ull_##name##_start(uint32_t up, uint64_t first, uint64_t end, uint64_t /*step*/, \
                                                      __VA_OPT__(__VA_ARGS__, ) uint64_t* from, uint64_t* to) {     \
    return take_all(up != 0, first, end, from, to);                                                                 \
  }                                                                                                                 \
  uint32_t doorbell_solo_GOMP_loop_##name##_next(int64_t* /*from*/, int64_t* /*to*/) { return 0; }                  \
  uint32_t doorbell_solo_GOMP_loop_ull_##name##_next(uint64_t* /*from*/, uint64_t* /*to*/) { return 0; }

DEFINE_SCHEDULE(dynamic, uint64_t)
DEFINE_SCHEDULE(nonmonotonic_dynamic, uint64_t)
DEFINE_SCHEDULE(guided, uint64_t)
DEFINE_SCHEDULE(nonmonotonic_guided, uint64_t)
DEFINE_SCHEDULE(runtime)
DEFINE_SCHEDULE(nonmonotonic_runtime)
DEFINE_SCHEDULE(maybe_nonmonotonic_runtime)

void doorbell_solo_GOMP_loop_end() {}
void doorbell_solo_GOMP_loop_end_nowait() {}
void doorbell_solo_GOMP_barrier() {}
}

}  // namespace doorbell::device
