#pragma once

#include <atomic>
#include <mutex>

#include "plugin/core/api.h"

namespace doorbell {

/// For sections of well under a microsecond, of which a region passes through ten. It spins a little before it sleeps,
/// where std::mutex would sleep at once, and is free in a few instructions, where the C library's take seventy.
class DOORBELL_API Mutex {
 public:
  Mutex() = default;
  Mutex(const Mutex&) = delete;

  void lock() {
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }
  bool try_lock() {
    int expected = free;
    return state_.compare_exchange_strong(expected, held, std::memory_order_acquire);
  }
  bool is_held() const { return state_.load(std::memory_order_acquire) != free; }
  void unlock() {
    if (state_.exchange(free, std::memory_order_release) == awaited) [[unlikely]]
      wake_one();
  }

 private:
  enum { free, held, awaited };

  void lock_contended();
  void wake_one();

  std::atomic<int> state_ = free;
};

}  // namespace doorbell
