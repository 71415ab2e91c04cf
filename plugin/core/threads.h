// What the process may use of the machine's cores, and the threads that the runtime starts.
#pragma once

#include <pthread.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "plugin/core/api.h"

namespace doorbell {

inline constexpr std::size_t cache_line = 64;

/// The cores that the process may keep busy, given its affinity and its cgroup's quota. At least 1.
DOORBELL_API unsigned usable_cores();

/// The tightest CPU quota, in whole cores, on the groups that `membership` (a /proc/PID/cgroup) names under `mount`.
std::optional<unsigned> cgroup_core_quota(const std::string& membership, const std::string& mount);

/// The thread takes none of the program's signals, and runs on any core of the process even if its maker is bound to
/// one. `name` has at most 15 characters. It is to be joined or detached.
[[nodiscard]] DOORBELL_API pthread_t start_thread(const char* name, std::function<void()> body,
                                                  std::size_t min_stack_bytes = 0);

/// Set in a child of `fork`, which has none of its parent's threads and no right to its devices, once
/// `watch_for_fork` has been called.
DOORBELL_API extern std::atomic<bool> in_forked_child;
void watch_for_fork();

/// Whether a signal handler is among this thread's callers. It unwinds the stack, which takes microseconds.
DOORBELL_API bool in_signal_handler();

/// Tells the core that this thread is spinning.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

/// What core keeps for each thread. It has no destructor, so that exit handlers can offload.
struct ThreadState {
  unsigned number = 0;  ///< From 1, in order of first use.
  unsigned last_queue = 0;
  bool in_service = false;
  bool in_completion = false;
};

inline ThreadState& this_thread_state() {
  // This model spares a call at each use, and a few bytes fit in the room that the loader keeps for it.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local ThreadState state;
  static constinit std::atomic<unsigned> count{0};
  if (state.number == 0) [[unlikely]]
    state.number = ++count;
  return state;
}

/// Raises a flag until the end of the scope.
class ScopedFlag {
 public:
  explicit ScopedFlag(bool& flag) : flag_(flag), before_(flag) { flag = true; }
  ScopedFlag(const ScopedFlag&) = delete;
  ~ScopedFlag() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace doorbell
