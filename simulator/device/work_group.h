#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "simulator/device/dispatch.h"

namespace doorbell::sim {

/// Runs the work-groups of a dispatch that it can claim, one after the other, on whichever thread calls it.
class WorkGroup {
 public:
  enum class Outcome {
    finished,   ///< No work-group is left, or the queue has stopped.
    preempted,  ///< The budget is spent.
    idle,       ///< Every wave is waiting for something outside the group.
  };

  explicit WorkGroup(std::shared_ptr<Dispatch> dispatch) : dispatch_(std::move(dispatch)) {}
  WorkGroup(const WorkGroup&) = delete;
  ~WorkGroup();

  /// Runs about `budget` wave instructions. A fault stops the dispatch's queue. `is_alone` is as in Wave.
  Outcome run(int64_t budget, bool is_alone);

  Dispatch& dispatch() const { return *dispatch_; }
  const Extent& id() const { return id_; }
  /// Less than the dispatch's at the far edges of the grid.
  const Extent& size() const { return size_; }
  /// How many calls of `run` the current group has outlasted.
  unsigned age() const { return age_; }
  unsigned waves_at_barrier() const { return arrived_; }

  /// The kernel, the group, the wave and the instruction at `pc`, for a message.
  std::string describe(const Wave& wave, uint64_t pc) const;

 private:
  struct Member {
    std::unique_ptr<WaveSlot> slot;
    uint64_t barriers = 0;  ///< How many the wave has arrived at.
  };

  bool start_next();
  void set_scalar_registers(Wave& wave) const;
  void set_work_item_ids(Wave& wave, unsigned items) const;
  Outcome run_rounds(int64_t& budget, bool is_alone);
  template <bool observed>
  int64_t run_wave(Wave& wave);
  void settle(Member& member);

  std::shared_ptr<Dispatch> dispatch_;
  std::unique_ptr<GroupObserver> observer_;
  std::vector<Member> members_;
  std::vector<uint64_t> lds_;
  Extent id_{}, size_{};
  unsigned waves_ = 0;
  unsigned live_ = 0;     ///< Waves that have not ended.
  unsigned arrived_ = 0;  ///< At the current barrier.
  uint64_t barriers_released_ = 0;
  unsigned age_ = 0;
};

}  // namespace doorbell::sim
