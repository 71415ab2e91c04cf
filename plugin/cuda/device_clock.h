#pragma once

#include <cstdint>
#include <mutex>

#include "plugin/core/queue.h"

namespace doorbell::cuda {

/// Puts the GPU's timer on the host's clock. Whatever the host has read has already happened, so each reading bounds
/// the offset from above, and the lowest bound is within a trip over the bus of the truth.
class DeviceClock {
 public:
  Interval to_host(std::uint64_t start, std::uint64_t end) {
    // The two crystals differ by less than one part in this many.
    constexpr std::int64_t drift = 10'000;
    const std::int64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    const auto bound = static_cast<std::int64_t>(now - end);
    const std::scoped_lock lock(mutex_);
    if (bounded_at_ == 0 || bound <= offset_ + (now - bounded_at_) / drift) {
      offset_ = bound;
      bounded_at_ = now;
    }
    return {static_cast<std::int64_t>(start + offset_), static_cast<std::int64_t>(end + offset_)};
  }

 private:
  std::mutex mutex_;
  std::int64_t offset_ = 0;
  std::int64_t bounded_at_ = 0;
};

}  // namespace doorbell::cuda
