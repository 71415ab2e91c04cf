// The locks behind `critical`, libatomic and the reductions that are not merges. GCC's make every waiting warp fence
// the whole system on every try, and with a thousand waiting, the holder's own fences may not finish for seconds.
#include "plugin/device/gcc_abi.h"

namespace doorbell::device {
namespace {

uint32_t atomic_lock;
uint32_t critical_lock;
uint32_t libatomic_lock;

DEVICE_INLINE void acquire(uint32_t* lock) {
  constexpr uint32_t longest_pause = 8192;
  const bool in_simd = __nvptx_uni[warp()] != 0;
  if (in_simd || lane() == 0) {
    for (uint32_t pause = 64; load_fresh(lock) != 0 || __atomic_exchange_n(lock, 1, __ATOMIC_RELAXED) != 0;
         pause = min(2 * pause, longest_pause))
      pause_cycles(pause);
  }
  if (!in_simd) sync_warp();
  fence_device();
}

/// Every lane has made the section's stores, and the last of them must be done before the next holder starts.
DEVICE_INLINE void release(uint32_t* lock) {
  const bool in_simd = __nvptx_uni[warp()] != 0;
  fence_device();
  if (!in_simd) sync_warp();
  if (in_simd || lane() == 0) store_through(lock, 0U);
  if (!in_simd) sync_warp();
}

}  // namespace

extern "C" {
void doorbell_lock_GOMP_atomic_start() { acquire(&atomic_lock); }
void doorbell_lock_GOMP_atomic_end() { release(&atomic_lock); }
void doorbell_lock_GOMP_critical_start() { acquire(&critical_lock); }
void doorbell_lock_GOMP_critical_end() { release(&critical_lock); }
void doorbell_lock_libat_lock_1(void* /*object*/) { acquire(&libatomic_lock); }
void doorbell_lock_libat_unlock_1(void* /*object*/) { release(&libatomic_lock); }
void doorbell_lock_libat_lock_n(void* /*object*/, uint64_t /*bytes*/) { acquire(&libatomic_lock); }
void doorbell_lock_libat_unlock_n(void* /*object*/, uint64_t /*bytes*/) { release(&libatomic_lock); }
// The compiler gives each name a word that starts as zero.
void doorbell_lock_GOMP_critical_name_start(uint32_t* word) { acquire(word); }
void doorbell_lock_GOMP_critical_name_end(uint32_t* word) { release(word); }
}

}  // namespace doorbell::device
