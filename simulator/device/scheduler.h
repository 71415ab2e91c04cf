#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "simulator/device/progress.h"
#include "simulator/device/queue.h"
#include "simulator/device/work_group.h"

namespace doorbell::sim {

struct Crew;

/// The threads that all simulated GPUs share: at most one for each core. They poll the queues, and take turns at the
/// work-groups that have started, so that a wave which spins cannot hold up the one that it waits for.
/// The threads never end, so the scheduler is never destroyed.
class Scheduler {
 public:
  void add(Queue& queue);
  /// Returns once no thread is polling the queue.
  void remove(Queue& queue);

  void submit(std::shared_ptr<Dispatch> dispatch);

  /// A doorbell is a plain store, which wakes nobody. This hints that one may have rung.
  void nudge();

 private:
  struct Task {
    std::unique_ptr<WorkGroup> group;
    std::shared_ptr<Crew> crew;
  };

  [[noreturn]] void work();
  bool poll_queues();
  void rest(std::unique_lock<std::mutex>& lock);
  void take_turn(std::unique_lock<std::mutex>& lock);
  bool has_use_for_help(const Crew& crew) const;
  void call_for_help();

  const unsigned cores_ = host_cores();
  Progress progress_;

  std::shared_mutex queues_mutex_;
  std::vector<Queue*> queues_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> ready_;
  unsigned threads_ = 0;
  unsigned resting_ = 0;
  bool has_watcher_ = false;  ///< One resting thread wakes now and then to poll. The others sleep until called.
  bool nudged_ = false;
  bool has_lone_turn_ = false;  ///< A turn has begun while all other threads rested, and they stay so until it ends.
  uint64_t last_busy_ = 0;
  uint64_t crowded_until_ = 0;
  size_t idle_turns_ = 0;  ///< Since a work-group last got anywhere.
};

}  // namespace doorbell::sim
