#pragma once

#include <atomic>
#include <chrono>

namespace doorbell::cuda {

/// Whether a kernel may stay on the GPU to wait for work. It may not where it would hold up others or confuse a tool.
class ResidencePolicy {
 public:
  explicit ResidencePolicy(int device);

  bool allows() const;
  /// A dispatcher was preempted, so another process is using the GPU.
  void note_interruption();

 private:
  using Clock = std::chrono::steady_clock;

  bool possible_;
  std::atomic<Clock::time_point> banned_until_{};
};

}  // namespace doorbell::cuda
