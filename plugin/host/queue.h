#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <vector>

#include "plugin/core/backend.h"

namespace doorbell::host {

class HostQueue;

/// One device's queues, by number.
using QueueTable = std::array<std::atomic<HostQueue*>, max_queues>;

/// Does what it is given, in order: on a thread of its own, or on the one that submitted it and is waiting for it.
/// A kernel's Function::handle is a function that takes words.
class HostQueue final : public Queue {
 public:
  HostQueue(QueueTable& siblings, unsigned number);
  ~HostQueue() override;

  Ticket submit(const Batch& batch) override;
  Ticket copy(const Transfer& transfer, Route route) override;
  Ticket copy_block(const BlockTransfer& transfer, Route route) override;
  Ticket fill(DeviceRange range, std::uint8_t value) override;
  void follow(unsigned queue, Ticket ticket) override;
  void leave_next_to_caller() override;
  void lend_thread(Ticket ticket) override;
  bool reached(Ticket ticket) const override { return completed_.load(std::memory_order_acquire) >= ticket; }
  void sleep(Ticket ticket, std::chrono::nanoseconds limit) override;
  bool time_next(unsigned query) override;
  Interval read_interval(unsigned query) override { return intervals_[query]; }

 private:
  /// Its parts happen in this order, and those that a submission does not use are empty.
  struct Command {
    std::array<Ticket, max_queues> follows{};
    unsigned caller = 0;  ///< The number of the thread that it is left to, if any.
    Interval* interval = nullptr;
    std::vector<Transfer> in;
    BlockTransfer block{};
    DeviceRange filled;
    std::uint8_t fill_value = 0;
    std::uint64_t function = 0;
    std::vector<std::uint64_t> arguments;
    std::vector<Transfer> out;
  };

  template <class Fill>
  Ticket push(Fill fill);
  bool is_startable_by(unsigned caller) const;
  bool has_work_for_own_thread() const { return !is_executing_ && !reached(due_); }
  void make_due(Ticket ticket, std::unique_lock<std::mutex>& lock);
  void run();
  void execute_first(std::unique_lock<std::mutex>& lock);
  void execute(Command& command);
  void call(Command& command);

  QueueTable& siblings_;
  std::array<Interval, max_queries> intervals_{};
  std::atomic<Ticket> completed_{0};

  // The submitting thread's.
  Ticket submitted_ = 0;
  std::array<Ticket, max_queues> next_follows_{};
  unsigned next_caller_ = 0;
  Interval* next_interval_ = nullptr;

  // The executing thread's.
  std::vector<void*> argument_pointers_;

  std::mutex mutex_;  ///< Guards what follows, and changes to `completed_`.
  std::condition_variable work_arrived_;
  std::condition_variable work_done_;
  std::list<Command> pending_;
  std::list<Command> spare_;
  std::atomic<Ticket> due_{0};  ///< The queue's own thread works up to here.
  bool is_executing_ = false;
  bool stopping_ = false;
  pthread_t thread_;
};

}  // namespace doorbell::host
