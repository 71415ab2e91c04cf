#pragma once

#include <atomic>
#include <vector>

#include "plugin/core/arena.h"
#include "plugin/core/submitter.h"
#include "plugin/core/transfer_list.h"

namespace doorbell {

/// Small copies to memory that nothing has seen yet, from any thread, gathered into few batches.
class HeldCopies {
 public:
  explicit HeldCopies(Engine& engine);

  void add(DeviceAddress to, const void* from, std::size_t bytes);
  /// Comes after the copies, and is dropped if its memory is released before anything is sent.
  void add_pointer(DeviceAddress to, DeviceAddress value);
  /// Leaves nothing pending that writes to this allocation.
  void before_release(DeviceAddress address) {
    if (pending() && !drop_pointers(address)) complete_pending();
  }
  /// Submits what is gathered. The fence is reached once every copy added so far is complete.
  Fence send() { return pending() ? send_pending() : Fence{}; }
  void complete() {
    if (pending()) complete_pending();
  }

 private:
  struct Pointer {
    DeviceAddress to;
    DeviceAddress value;
  };

  bool pending() const { return pending_.load(std::memory_order_acquire); }
  Fence send_pending();
  void complete_pending();
  void submit_gathered();
  void gather_pointers();
  /// False if there are copies, which must all happen.
  bool drop_pointers(DeviceAddress allocation);

  Engine& engine_;
  std::atomic<bool> pending_{false};
  Mutex mutex_;
  Arena pinned_;
  TransferList gathered_;
  std::vector<Pointer> pointers_;
  Submitter submitter_;
  Fence sent_;  ///< Each batch follows the one before, so this covers them all.
};

}  // namespace doorbell
