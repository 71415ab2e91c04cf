#include "plugin/core/backoff.h"

#include <algorithm>

#include "plugin/core/settings.h"
#include "plugin/core/tuning.h"

namespace doorbell {

std::optional<std::chrono::nanoseconds> Backoff::pause_by_clock(bool gives_way) {
  const auto now = std::chrono::steady_clock::now();
  if (start_ == std::chrono::steady_clock::time_point{}) start_ = now;
  const std::chrono::nanoseconds waited = now - start_;

  if (!enabled(Optimisation::spin) || waited >= spin_limit_) {
    stop_spinning();
    pace_ = Pace::sleep;
    return std::clamp(waited / tuning::slice_share, tuning::min_slice, tuning::max_slice);
  }
  pace_ = gives_way ? Pace::yield : Pace::spin;
  if (!gives_way && waited >= tuning::brief_spin) {
    if (!counted_) long_spinners_.fetch_add(1, std::memory_order_relaxed);
    counted_ = true;
    if (long_spinners_.load(std::memory_order_relaxed) >= usable_cores()) pace_ = Pace::yield;
  }
  if (pace_ == Pace::yield) std::this_thread::yield();
  return std::nullopt;
}

}  // namespace doorbell
