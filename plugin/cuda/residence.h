#pragma once

#include <atomic>
#include <chrono>

#include "plugin/core/queue.h"

namespace doorbell::cuda {

/// Whether a kernel may stay on the GPU to wait for work. It may not where it would hold up others or confuse a tool.
class ResidencePolicy {
 public:
  explicit ResidencePolicy(int device);

  bool allows() const { return possible_ && !is_shared(); }
  /// Whether another process was lately seen to take turns on the GPU.
  bool is_shared() const;
  /// A dispatcher was preempted, or a copy had to wait its turn, so another process is using the GPU.
  void note_interruption();

 private:
  using Clock = std::chrono::steady_clock;

  bool possible_;
  std::atomic<Clock::time_point> banned_until_{};
  std::atomic<Clock::duration> last_ban_{};
};

/// Finds out that the GPU is shared where no dispatcher stays long enough to: a small copy that was launched with
/// nothing ahead of it is still not done after a time slice, twice in a row.
class TurnProbe {
 public:
  explicit TurnProbe(ResidencePolicy& policy) : policy_(policy) {}

  /// By the thread that submits, once the copy is launched.
  void start(Ticket ticket) {
    last_was_late_.store(is_late_.exchange(false, std::memory_order_relaxed), std::memory_order_relaxed);
    deadline_.store(Clock::now() + time_slice, std::memory_order_relaxed);
    ticket_.store(ticket, std::memory_order_release);
  }

  /// By any thread that is waiting. `reached` is asked after the clock, since the thread may have lost its core.
  template <class Reached>
  void note_waiting(Reached reached) {
    Ticket ticket = ticket_.load(std::memory_order_acquire);
    if (reached() >= ticket || Clock::now() < deadline_.load(std::memory_order_relaxed) || reached() >= ticket) return;
    if (!ticket_.compare_exchange_strong(ticket, 0)) return;
    is_late_.store(true, std::memory_order_relaxed);
    if (last_was_late_.load(std::memory_order_relaxed)) policy_.note_interruption();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds time_slice{300};

  ResidencePolicy& policy_;
  std::atomic<Ticket> ticket_ = 0;
  std::atomic<Clock::time_point> deadline_{};
  std::atomic<bool> is_late_ = false;
  std::atomic<bool> last_was_late_ = false;
};

}  // namespace doorbell::cuda
