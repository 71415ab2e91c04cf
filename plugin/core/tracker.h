#pragma once

#include <pthread.h>
#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "plugin/core/channel.h"

namespace doorbell {

class Record;

/// Sees submitted, detached sessions to their end. Each is first *settled*: its Service is finished, its small copies
/// are delivered and its leases go back. Then it is *notified*: its Completion is called. Both happen in each queue's
/// order and after the session's predecessors, on the completion thread or on a thread that waits.
///
/// No fence here is a deferred one.
class Tracker {
 public:
  explicit Tracker(Engine& engine) : engine_(engine) {}
  Tracker(const Tracker&) = delete;
  ~Tracker();

  /// Starts the completion thread if need be. This can fail, so it comes before the submission.
  void start() {
    if (!started_.load(std::memory_order_acquire)) [[unlikely]]
      start_once();
  }
  /// Takes over a record that has just been submitted, under its queue's submission lock.
  void enlist(Record& record) noexcept;
  Fence last(unsigned queue) const { return {queue, lines_[queue].enlisted.load(std::memory_order_acquire)}; }

  bool is_notified(Fence fence) const {
    return lines_[fence.queue].notified.load(std::memory_order_acquire) >= fence.ticket;
  }
  /// Settles what is ready, and says whether that includes `fence`.
  bool poll_settled(Fence fence);
  /// Unless this is a Completion's thread, it neither serves other sessions' kernels nor calls Completions, so the
  /// caller may hold locks that those need.
  void wait_until_settled(Fence fence);
  /// As Device::wait.
  void wait(Fence fence);

  /// A thread that waits inside a Completion may be the only one that the kernels in flight have.
  void help_if_needed() {
    if (this_thread_state().in_completion) [[unlikely]]
      settle_all(true);
  }
  /// After a fault. The caller holds the queue's `serving` lock.
  void finish_services(unsigned queue);

 private:
  /// One queue's records, oldest first: settled ones up to `first_unsettled`, then the rest.
  struct alignas(cache_line) Line {
    Mutex mutex;  ///< Guards the links.
    Record* head = nullptr;
    Record* tail = nullptr;
    std::atomic<Record*> first_unsettled{nullptr};  ///< Only who holds the queue's `serving` lock may follow it.
    std::atomic<Ticket> awaited{0};                 ///< Its ticket, or 0.
    std::atomic<Ticket> enlisted{0};
    std::atomic<Ticket> settled{0};
    std::atomic<Ticket> notified{0};
    std::atomic<bool> notifying{false};
  };

  bool is_settled(Fence fence) const {
    return lines_[fence.queue].settled.load(std::memory_order_acquire) >= fence.ticket;
  }
  /// These say whether any session moved on.
  bool settle_all(bool serve);
  bool settle(unsigned queue, bool serve);
  bool notify_all();
  bool notify(Line& line);
  Record* take_notifiable(Line& line);
  void wait_for_stage(Fence fence, bool notified);
  Fence next_awaited();

  void start_once();
  void run();
  bool has_work() const;
  bool sleep_until_needed();

  Engine& engine_;
  std::array<Line, channel_count> lines_;

  std::atomic<bool> started_{false};
  std::atomic<bool> asleep_{false};
  std::atomic<bool> stopping_{false};
  std::mutex mutex_;
  std::condition_variable needed_;
  pthread_t thread_{};
};

}  // namespace doorbell
