#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "plugin/core/mutex.h"
#include "plugin/core/threads.h"
#include "plugin/core/tuning.h"

namespace doorbell {

class Engine;
class Record;

/// Idle records. A thread finds the one that it used last in a slot of its own, with no lock, and nothing is left to
/// clean up when the thread ends.
class RecordPool {
 public:
  explicit RecordPool(Engine& engine);
  RecordPool(const RecordPool&) = delete;
  ~RecordPool() { trim(); }

  Record& take() {
    Record* const record = own_slot().exchange(nullptr, std::memory_order_acquire);
    return record != nullptr ? *record : take_shared();
  }
  /// For a record that this thread took.
  void put_back(Record& record) noexcept;
  void put_back_shared(Record& record) noexcept;
  /// Keeps the record and its leases out of circulation, since a lost device may still write to them.
  void abandon(Record& record) noexcept;
  void trim();

 private:
  struct alignas(cache_line) Slot {
    std::atomic<Record*> record{nullptr};
  };

  std::atomic<Record*>& own_slot() { return slots_[this_thread_state().number % slots_.size()].record; }
  Record& take_shared();

  Engine& engine_;
  std::array<Slot, 4 * tuning::shards> slots_;
  std::atomic<Record*> abandoned_{nullptr};  ///< Listed only so that a leak checker finds them.
  Mutex mutex_;
  std::vector<Record*> shared_;
};

}  // namespace doorbell
