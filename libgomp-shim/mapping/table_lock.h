#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "libgomp-shim/mapping/backoff.h"

namespace doorbell::mapping {

/// A shared mutex whose readers each count themselves on a cache line of their own, so that they do not contend.
/// A reader announces itself and then looks for a writer, and a writer does the reverse; both need sequential
/// consistency.
class TableLock {
 public:
  void lock() {
    while (writing_.exchange(true)) await_writer();
    const unsigned in_use = std::min(threads_.load(), slot_count);
    for (unsigned slot = 0; slot < in_use; ++slot)
      if (const std::atomic<unsigned>& readers = slots_[slot].readers; readers != 0) [[unlikely]]
        poll_until([&] { return readers == 0; });
  }

  void unlock() { writing_.store(false, std::memory_order_release); }

  /// Holds the lock as a reader until the end of the scope.
  class [[nodiscard]] Reading {
   public:
    explicit Reading(TableLock& lock) : readers_(lock.slots_[own_slot()].readers) {
      for (++readers_; lock.writing_; ++readers_) [[unlikely]] {
        --readers_;
        lock.await_writer();
      }
    }
    Reading(const Reading&) = delete;
    ~Reading() { readers_.fetch_sub(1, std::memory_order_release); }

   private:
    std::atomic<unsigned>& readers_;
  };

 private:
  static constexpr unsigned slot_count = 16;

  struct alignas(64) Slot {
    std::atomic<unsigned> readers = 0;
  };

  static unsigned own_slot() {
    [[gnu::tls_model("initial-exec")]] thread_local unsigned slot = slot_count;
    if (slot == slot_count) [[unlikely]]
      slot = threads_++ % slot_count;
    return slot;
  }

  void await_writer() const {
    poll_until([this] { return !writing_.load(std::memory_order_relaxed); });
  }

  static inline std::atomic<unsigned> threads_ = 0;
  std::array<Slot, slot_count> slots_;
  alignas(64) std::atomic<bool> writing_ = false;
};

}  // namespace doorbell::mapping
