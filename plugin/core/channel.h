#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "plugin/core/device.h"
#include "plugin/core/memory_pool.h"
#include "plugin/core/mutex.h"
#include "plugin/core/span_timer.h"
#include "plugin/core/table_cache.h"
#include "plugin/core/tuning.h"

namespace doorbell {

class MemoryPool;

static_assert(tuning::kernel_queues <= bypass_queue);
inline constexpr unsigned channel_count = bypass_queue + 1;
/// A fence on this queue counts the sessions that were left to the couriers.
inline constexpr unsigned deferred_queue = channel_count;
static_assert(deferred_queue < max_queues);

/// A back end's queue, with what core keeps for it.
struct alignas(cache_line) Channel {
  Channel(Backend& backend, unsigned number);

  bool reached(Ticket ticket) {
    if (ticket <= known_reached_.load(std::memory_order_acquire)) return true;
    if (!queue->reached(ticket)) return false;
    known_reached_.store(ticket, std::memory_order_release);
    return true;
  }
  Ticket last() const { return last_ticket.load(std::memory_order_acquire); }
  bool idle() { return reached(last()); }
  /// The ticket that must be reached before there is room for another submission.
  Ticket room_at() const { return std::max<Ticket>(last(), tuning::max_backlog) - tuning::max_backlog; }

  const unsigned number;
  const std::unique_ptr<Queue> queue;
  const std::unique_ptr<SpanTimer> timer;  ///< Null unless an observer wants spans.

  Mutex submission;  ///< Guards the queue's submitting members, its memories, and changes to `last_ticket`.
  std::atomic<Ticket> last_ticket{0};
  std::atomic<unsigned> last_thread{0};
  DeviceRange workspace;
  TableCache tables;
  std::uint32_t private_bytes = 0;  ///< The most that a lane of any kernel here has needed.

  /// Held while one of this queue's Services runs. Recursive, since a Service may end the process, and then exit
  /// handlers launch kernels.
  std::recursive_mutex serving;
  /// That of the latest kernel which a thread is waiting for, so that whoever notices a fault can show its output.
  std::atomic<Service*> awaited_service{nullptr};

 private:
  std::atomic<Ticket> known_reached_{0};  ///< Spares a call to the driver. It may fall behind, which is harmless.
};

/// A device's queues, made as they are needed.
class ChannelSet {
 public:
  enum class Purpose {
    copies,    ///< No kernel will follow.
    awaited,   ///< The thread will wait for it.
    detached,  ///< Nobody may wait for a long time.
  };

  ChannelSet(Backend& backend, MemoryPool& memory);
  ~ChannelSet();

  /// `predecessors` are what the session must follow.
  Channel& choose(Purpose purpose, std::span<const Fence> predecessors);
  /// For a caller that never runs beside another. This thread moves to the queue of the last, if that is idle.
  void join_last_in_turn();
  Channel& first() { return *make(0); }
  Channel& bypass() { return *make(bypass_queue); }

  /// Null until the queue is made.
  Channel* find(unsigned number) const { return channels_[number].load(std::memory_order_acquire); }
  bool reached(Fence fence) const { return fence.ticket == 0 || find(fence.queue)->reached(fence.ticket); }

  template <class Visit>
  void for_each(Visit visit) const {
    for (unsigned number = 0; number < channel_count; ++number)
      if (Channel* const channel = find(number)) visit(*channel);
  }

 private:
  /// On the host a kernel may start, and call us, before the thread that submits it has published its ticket.
  bool is_vacant(Channel& channel) const { return !(works_on_host_ && channel.submission.is_held()) && channel.idle(); }
  Channel& search(Purpose purpose, unsigned limit, Channel* busy_predecessor);
  Channel* make(unsigned number);

  Backend& backend_;
  MemoryPool& memory_;
  const bool works_on_host_ = backend_.works_on_host();
  std::atomic<unsigned> limit_;
  std::array<std::atomic<Channel*>, channel_count> channels_{};
  std::atomic<unsigned> queue_in_turn_{0};
  std::mutex making_;
};

}  // namespace doorbell
