#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "simulator/checker/borders.h"
#include "simulator/device/dispatch.h"

namespace doorbell::sim {

struct alignas(64) PaddedMutex {
  std::mutex mutex;
};

/// What the teams of one dispatch share.
class Launch {
 public:
  /// How a kernel's code is to be read.
  enum class Style {
    copy,   ///< ROCr's or the runtime's, doing the work of the DMA engine.
    waves,  ///< GCC's: a wave is a thread, with its stack in ordinary memory, and every atomic access is marked.
    lanes,  ///< Clang's: a lane is a thread, and an atomic store may look like any other.
  };

  struct Stack {
    uint64_t base, bytes;
  };

  /// Teams are numbered from `first_team` on, in a series that runs through all launches.
  Launch(const Dispatch& dispatch, bool is_copy, uint64_t first_team);

  uint64_t now() const { return clock_.load(std::memory_order_relaxed); }
  /// A time later than that of every access so far.
  uint64_t tick() { return ++clock_; }

  /// Notes that a team is about to write to an address atomically.
  void signal(uint64_t address, uint32_t team);
  /// Whether any other team may have done so.
  bool is_signalled(uint64_t address, uint32_t team) const {
    const uint32_t signaller = signallers_[slot_of(address)];
    return signaller != 0 && signaller != team + 1;
  }

  /// In Style::lanes, held by a team from the check of a store to its end. Teams may share one.
  std::mutex& store_lock(uint64_t team) { return store_locks_[team % store_locks_.size()].mutex; }

  /// For Style::waves.
  Stack stack_of(const Wave& wave, uint64_t team) const;

  const Dispatch& dispatch;
  const Style style;
  const uint64_t first_team;
  const uint64_t stamped_teams;  ///< 0 once the series has run out, and races go unnoticed.
  const bool marks_atomic_stores;
  Borders borders;

 private:
  static constexpr uint32_t several = UINT32_MAX;
  static constexpr unsigned slot_bits = 11;
  static size_t slot_of(uint64_t address) { return address / 8 * 0x9e37'79b9'7f4a'7c15 >> (64 - slot_bits); }

  alignas(64) std::atomic<uint64_t> clock_ = 0;
  alignas(64) std::array<std::atomic<uint32_t>, 1 << slot_bits> signallers_{};
  std::array<PaddedMutex, 61> store_locks_;
};

}  // namespace doorbell::sim
