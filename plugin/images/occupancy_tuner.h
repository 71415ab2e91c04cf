#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "plugin/core/dispatch.h"

namespace doorbell {

/// Finds out whether a kernel is faster with fewer warps on each multiprocessor, as it is when every lane reads a
/// stream of its own and together they overflow the cache. Once several launches in a row have taken equally long, a
/// few more try lower limits. A kernel whose time varies, or is short, keeps the full device.
class OccupancyTuner final : public Service {
 public:
  using Clock = std::chrono::steady_clock;

  /// `inner`, which may be null, is the kernel's own service.
  explicit OccupancyTuner(Service* inner, Clock::time_point (*now)() = Clock::now) : inner_(inner), now_(now) {}

  /// The warps per multiprocessor for this launch, or 0 for as many as fit. May make itself the launch's service.
  std::uint32_t limit_for(KernelDispatch& dispatch);

  void poll() override;
  void finish() override;

 private:
  enum class State { ready, timing, settled };

  void conclude_trial(Clock::duration time);

  Service* inner_;
  Clock::time_point (*now_)();
  std::atomic<State> state_ = State::ready;
  std::atomic<std::uint32_t> best_limit_ = 0;

  // These belong to the one launch that is being timed.
  Clock::time_point start_;
  std::size_t trial_ = 0;
  unsigned samples_ = 0;
  unsigned unsteady_samples_ = 0;
  Clock::duration fastest_{};
  Clock::duration best_time_{};
};

}  // namespace doorbell
