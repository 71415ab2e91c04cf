#pragma once

#include <pthread.h>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory_resource>
#include <optional>
#include <vector>

#include "plugin/core/channel.h"

namespace doorbell {

class Record;

/// Submits, on a few threads of its own, the detached sessions that would hold their callers up: those that stage large
/// copies, those whose queue is full, and those that follow any of these. Such a session's fence is on
/// `deferred_queue`, and stands for the one that its submission will give.
class Courier {
 public:
  explicit Courier(Engine& engine) : engine_(engine) {}
  Courier(const Courier&) = delete;
  ~Courier();

  Fence defer(Record& record);

  /// The fence on a real queue that any fence stands for, once there is one.
  std::optional<Fence> resolve(Fence fence) { return fence.queue == deferred_queue ? look_up(fence.ticket) : fence; }
  bool is_submitted(Fence fence) { return resolve(fence).has_value(); }
  Fence wait_until_submitted(Fence fence) { return fence.queue == deferred_queue ? wait_for(fence.ticket) : fence; }
  void wait_until_all_submitted();

 private:
  using Serial = Ticket;

  struct Entry {
    Record* waiting;  ///< Null once a thread has taken it.
    std::optional<Fence> submitted;
  };

  std::optional<Fence> look_up(Serial serial);
  Fence wait_for(Serial serial);

  // These need the lock.
  std::optional<Fence> submitted(Serial serial) const;
  Serial end() const { return first_ + entries_.size(); }
  std::optional<Serial> find_ready();
  void forget_notified();
  void add_thread();
  void call_for_thread();

  void run();

  Engine& engine_;
  std::atomic<Serial> highest_taken_{0};  ///< Lets a waiter spin without the lock.

  Mutex mutex_;
  std::condition_variable_any wanted_;
  std::pmr::unsynchronized_pool_resource storage_;
  std::pmr::deque<Entry> entries_{&storage_};
  Serial first_ = 1;  ///< Of `entries_`. Every session before it has been notified.
  Serial first_waiting_ = 1;
  unsigned idle_threads_ = 0;
  bool stopping_ = false;
  std::vector<pthread_t> threads_;
};

}  // namespace doorbell
