#include "plugin/core/mutex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/core/threads.h"

namespace doorbell {

void Mutex::lock_contended() {
  constexpr int spins = 100;
  for (int spin = 0; spin < spins; ++spin) {
    relax();
    if (state_.load(std::memory_order_relaxed) == free && try_lock()) return;
  }
  // Whoever takes it here cannot know whether others still sleep, and so wakes one afterwards.
  while (state_.exchange(awaited, std::memory_order_acquire) != free)
    syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, awaited, nullptr);
}

void Mutex::wake_one() { syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace doorbell
