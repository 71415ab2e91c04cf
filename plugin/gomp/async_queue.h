// OpenACC's asynchronous queues: chains of detached sessions, ordered on the device.
#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "plugin/core/session.h"

namespace doorbell::gomp {

class AsyncQueues;

/// No thread stands behind a queue. libgomp's callbacks only free memory, so they run, in order, on whichever thread
/// next uses a queue after their turn has come.
///
/// Under CUDA a queue is also a stream, as in GCC's own plugin: the program may add work of its own to it, and what it
/// puts on the default stream comes after the queue's.
class AsyncQueue {
 public:
  explicit AsyncQueue(AsyncQueues& owner);

  /// Unless it is pinned, `from` has been read when this returns.
  void copy_to_device(DeviceAddress to, const void* from, std::size_t bytes);
  void copy_to_host(void* to, DeviceAddress from, std::size_t bytes);
  void copy_within_device(DeviceAddress to, DeviceAddress from, std::size_t bytes);
  void launch(const Kernel& kernel, const LaunchRequest& request);
  void call(Completion callback);
  /// What is queued here from now on comes after what `other` holds now.
  void follow(AsyncQueue& other);

  bool is_idle();
  void wait();

  /// The driver's stream, for the program to use.
  void* lend_stream();
  /// Carries on in the program's stream.
  void adopt_stream(void* stream);

  /// Whether this thread is running some queue's callback.
  static bool in_callback();

  AsyncQueues& owner() const { return owner_; }

 private:
  friend class AsyncQueues;

  struct Callback {
    Fence turn;
    Completion function;
  };

  template <class Operation>
  void submit(Operation&& operation);
  void run_due_callbacks();
  void share_with_program();
  /// Makes `last_` cover what the program has added to the stream.
  void catch_up_with_stream();
  bool moves_in_place(const void* host, std::size_t bytes) const;

  AsyncQueues& owner_;
  std::shared_ptr<SharedStream> stream_;  ///< Null if the driver has none.
  bool program_has_stream_ = false;       ///< Or the stream follows one that it has.
  Fence last_;                            ///< A session is complete only after those that it follows.
  std::vector<Callback> callbacks_;       ///< Oldest first.
  std::size_t called_ = 0;                ///< How many of them have run.
};

/// One device's queues. Their bookkeeping shares a lock, which is not held while waiting for a queue.
class AsyncQueues {
 public:
  explicit AsyncQueues(Device& device) : device_(device) {}

  AsyncQueue& create();
  /// Waits for the queue first.
  void destroy(AsyncQueue& queue);

  /// Whether anything was queued since `wait` last returned. Cheap.
  bool may_be_busy() const { return busy_.load(std::memory_order_relaxed); }
  /// Waits for every queue. Does nothing inside a callback, whose turn has come already.
  void wait();

 private:
  friend class AsyncQueue;

  struct Download {
    DeviceRange host;
    Fence fence;
  };

  void await_downloads(const void* host, std::size_t bytes);
  void run_due_callbacks();

  Device& device_;
  std::mutex mutex_;
  std::list<AsyncQueue> queues_;
  /// A copy to the device reads the host at once, so it must wait for any that is yet to write those bytes.
  std::vector<Download> downloads_;
  std::atomic<bool> busy_{false};
};

}  // namespace doorbell::gomp
