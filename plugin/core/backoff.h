#pragma once

#include <chrono>
#include <optional>

#include "plugin/core/threads.h"

namespace doorbell {

/// The pace of one wait: spin, then sleep in slices that stay a small share of the time waited.
class Backoff {
 public:
  /// `always_gives_way` is for a wait that another thread of the host's will end.
  explicit Backoff(std::chrono::nanoseconds spin_limit, bool always_gives_way = false)
      : spin_limit_(spin_limit), always_gives_way_(always_gives_way) {}
  Backoff(const Backoff&) = delete;
  ~Backoff() { stop_spinning(); }

  /// Spins for a moment, or returns how long to sleep. `gives_way` is for a wait that may be keeping the thread which
  /// would end it off this core, as happens when the host runtime's idle threads spin on all the others.
  std::optional<std::chrono::nanoseconds> pause(bool gives_way) {
    if (++rounds_ % rounds_per_look != 0 && pace_ == Pace::spin && !always_gives_way_) {
      relax();
      return std::nullopt;
    }
    return pause_by_clock(gives_way || always_gives_way_);
  }

  /// After progress, the next step is likely to come soon.
  void restart() {
    stop_spinning();
    rounds_ = 0;
    pace_ = Pace::spin;
    start_ = {};
  }

 private:
  enum class Pace { spin, yield, sleep };
  static constexpr unsigned rounds_per_look = 64;

  std::optional<std::chrono::nanoseconds> pause_by_clock(bool gives_way);
  void stop_spinning() {
    if (counted_) long_spinners_.fetch_sub(1, std::memory_order_relaxed);
    counted_ = false;
  }

  static inline std::atomic<unsigned> long_spinners_{0};

  std::chrono::nanoseconds spin_limit_;
  bool always_gives_way_;
  std::chrono::steady_clock::time_point start_;
  unsigned rounds_ = 0;
  Pace pace_ = Pace::spin;
  bool counted_ = false;
};

}  // namespace doorbell
