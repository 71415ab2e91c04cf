#include "plugin/images/occupancy_tuner.h"

#include <algorithm>

namespace doorbell {
namespace {

using namespace std::chrono_literals;

/// The first is the yardstick. If the second is no better than that, the others are not tried, and the last only if
/// the third is no better either.
constexpr std::array<std::uint32_t, 4> limits = {0, 24, 16, 32};
constexpr unsigned yardstick_samples = 6;
/// Equal times are less likely to be chance, and each sample costs more, once they add up to this.
constexpr auto ample_yardstick = 2ms;
constexpr unsigned trial_samples = 2;
constexpr unsigned max_unsteady_samples = 16;
constexpr auto shortest_worth_tuning = 40us;
/// Times within one part in this many are equal.
constexpr int tolerance = 10;

}  // namespace

std::uint32_t OccupancyTuner::limit_for(KernelDispatch& dispatch) {
  State ready = State::ready;
  if (state_.load(std::memory_order_relaxed) != ready || !state_.compare_exchange_strong(ready, State::timing))
    return best_limit_.load(std::memory_order_relaxed);
  dispatch.service = this;
  start_ = now_();
  return limits[trial_];
}

void OccupancyTuner::poll() {
  if (inner_ != nullptr) inner_->poll();
}

void OccupancyTuner::finish() {
  const Clock::duration time = now_() - start_;
  if (inner_ != nullptr) inner_->finish();

  if (samples_ != 0 && abs(time - fastest_) > fastest_ / tolerance) {
    ++unsteady_samples_;
    samples_ = 0;
  }
  fastest_ = samples_++ == 0 ? time : std::min(fastest_, time);
  const bool is_enough = trial_ != 0 || samples_ == yardstick_samples || samples_ * fastest_ >= ample_yardstick;
  if (samples_ >= trial_samples && is_enough) conclude_trial(fastest_);
  state_ = trial_ == limits.size() || unsteady_samples_ == max_unsteady_samples ? State::settled : State::ready;
}

void OccupancyTuner::conclude_trial(Clock::duration time) {
  const bool is_better = trial_ == 0 || time < best_time_ - best_time_ / (trial_ == 1 ? tolerance : 4 * tolerance);
  if (is_better) {
    best_time_ = time;
    best_limit_ = limits[trial_];
  }
  const bool goes_on = trial_ == 0 ? time >= shortest_worth_tuning : is_better == (trial_ == 1);
  trial_ = goes_on ? trial_ + 1 : limits.size();
  samples_ = 0;
}

}  // namespace doorbell
