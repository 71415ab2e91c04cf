// Dynamic and guided loops, `sections` and `single`. One counter serves all of a region's constructs: each owns the
// next stretch of it, so a worker may run ahead past `nowait` with no record to allocate or free.
#include "plugin/device/gcc_team.h"

namespace doorbell::device {
namespace {

/// Per worker, the construct that it is in.
DEFINE_SHARED DEVICE_SHARED Loop loops[32];

DEVICE_INLINE Loop& own_loop() { return generic(loops[worker()]); }

DEVICE_INLINE Loop make_loop(bool empty, bool up, uint64_t first, uint64_t end, uint64_t step, uint64_t chunk) {
  const uint64_t count = empty ? 0 : ((up ? end - first : first - end) - 1) / (up ? step : -step) + 1;
  return {first, step, count, chunk == 0 ? 1 : chunk, end};
}

DEVICE_INLINE Loop signed_loop(int64_t first, int64_t end, int64_t step, int64_t chunk) {
  return make_loop(step > 0 ? first >= end : first <= end, step > 0, first, end, step, chunk);
}

DEVICE_INLINE Loop unsigned_loop(uint32_t up, uint64_t first, uint64_t end, uint64_t step, uint64_t chunk) {
  return make_loop(up != 0 ? first >= end : first <= end, up != 0, first, end, step, chunk);
}

/// Sections are numbered from 1.
DEVICE_INLINE Loop sections_loop(uint32_t count) { return {1, 1, count, 1, count + 1}; }

/// Claims iterations [*from, *to), or leaves the construct.
DEVICE_INLINE bool claim(bool guided, uint64_t* from, uint64_t* to) {
  const Loop loop = own_loop();
  const uint64_t base = team().passed[worker()];
  uint64_t start = 0;
  uint64_t size = 0;
  if (lane() == 0) {
    uint64_t seen = load_fresh(&team().claimed);
    do {
      start = min(seen - base, loop.count);
      const uint64_t left = loop.count - start;
      const uint64_t share = guided ? (left + team().threads - 1) / team().threads : 0;
      size = min(share > loop.chunk ? share : loop.chunk, left);
    } while (size != 0 && !__atomic_compare_exchange_n(&team().claimed, &seen, seen + size, false, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED));
  }
  start = from_lane(start, 0);
  size = from_lane(size, 0);
  if (size == 0) {
    team().passed[worker()] = base + loop.count;
    return false;
  }
  *from = loop.first + start * loop.step;
  *to = start + size == loop.count ? loop.end : loop.first + (start + size) * loop.step;
  return true;
}

DEVICE_INLINE bool enter(const Loop& loop, bool guided, uint64_t* from, uint64_t* to) {
  own_loop() = loop;
  return claim(guided, from, to);
}

/// For the combined constructs, whose workers start inside the loop.
DEVICE_INLINE void fork_into(const Loop& loop, uint64_t body, void* data, uint32_t threads) {
  generic(loops[lane()]) = loop;
  doorbell_initial_GOMP_parallel(body, data, threads, 0);
}

}  // namespace

extern "C" {

#define DEFINE_SCHEDULE(name, guided)                                                                                \
  uint32_t doorbell_worker_GOMP_loop_##name##_start(int64_t first, int64_t end, int64_t step, int64_t chunk,         \
                                                    uint64_t* from, uint64_t* to) {                                  \
    return enter(signed_loop(first, end, step, chunk), guided, from, to);                                            \
  }                                                                                                                  \
  uint32_t doorbell_worker_GOMP_loop_ull_##name##_start(uint32_t up, uint64_t first, uint64_t end, uint64_t step,    \
                                                        uint64_t chunk, uint64_t* from, uint64_t* to) {              \
    return enter(unsigned_loop(up, first, end, step, chunk), guided, from, to);                                      \
  }                                                                                                                  \
  uint32_t doorbell_worker_GOMP_loop_##name##_next(uint64_t* from, uint64_t* to) { return claim(guided, from, to); } \
  uint32_t doorbell_worker_GOMP_loop_ull_##name##_next(uint64_t* from, uint64_t* to) {                               \
    return claim(guided, from, to);                                                                                  \
  }                                                                                                                  \
  void doorbell_initial_GOMP_parallel_loop_##name(uint64_t body, void* data, uint32_t threads, int64_t first,        \
                                                  int64_t end, int64_t step, int64_t chunk, uint32_t /*flags*/) {    \
    fork_into(signed_loop(first, end, step, chunk), body, data, threads);                                            \
  }

DEFINE_SCHEDULE(dynamic, false)
DEFINE_SCHEDULE(nonmonotonic_dynamic, false)
DEFINE_SCHEDULE(guided, true)
DEFINE_SCHEDULE(nonmonotonic_guided, true)

void doorbell_worker_GOMP_loop_end() { doorbell_worker_GOMP_barrier(); }
void doorbell_worker_GOMP_loop_end_nowait() {}

uint32_t doorbell_worker_GOMP_sections_next() {
  uint64_t section = 0;
  uint64_t next = 0;
  claim(false, &section, &next);
  return section;
}

uint32_t doorbell_worker_GOMP_sections_start(uint32_t count) {
  own_loop() = sections_loop(count);
  return doorbell_worker_GOMP_sections_next();
}

void doorbell_initial_GOMP_parallel_sections(uint64_t body, void* data, uint32_t threads, uint32_t count,
                                             uint32_t /*flags*/) {
  fork_into(sections_loop(count), body, data, threads);
}

void doorbell_worker_GOMP_sections_end() { doorbell_worker_GOMP_barrier(); }
void doorbell_worker_GOMP_sections_end_nowait() {}

/// The winner asks a second time, which finds nothing and so leaves the construct.
uint32_t doorbell_worker_GOMP_single_start() {
  return doorbell_worker_GOMP_sections_start(1) != 0 && doorbell_worker_GOMP_sections_next() == 0;
}

uint32_t doorbell_initial_GOMP_single_start() { return 1; }
}

}  // namespace doorbell::device
