#include "plugin/core/channel.h"

#include "plugin/core/log.h"
#include "plugin/core/memory_pool.h"

namespace doorbell {

Channel::Channel(Backend& backend, unsigned number)
    : number(number),
      queue(backend.create_queue(number)),
      timer(spans_wanted() ? std::make_unique<SpanTimer>(*queue) : nullptr) {}

ChannelSet::ChannelSet(Backend& backend, MemoryPool& memory)
    : backend_(backend), memory_(memory), limit_(enabled(Optimisation::queues) ? tuning::kernel_queues : 1) {}

ChannelSet::~ChannelSet() {
  for_each([](Channel& channel) { delete &channel; });
}

Channel& ChannelSet::choose(Purpose purpose, std::span<const Fence> predecessors) {
  unsigned limit = limit_.load(std::memory_order_relaxed);
  if (purpose == Purpose::detached) limit = std::min(limit, tuning::detached_queues);

  // Straight behind a predecessor, the queue's own order does the work.
  Channel* busy_predecessor = nullptr;
  for (const Fence& fence : predecessors) {
    if (fence.queue >= limit || reached(fence)) continue;
    busy_predecessor = find(fence.queue);
    if (busy_predecessor->last() == fence.ticket) return *busy_predecessor;
  }

  ThreadState& thread = this_thread_state();
  Channel* channel = thread.last_queue < limit ? find(thread.last_queue) : nullptr;
  if (channel == nullptr || !is_vacant(*channel)) [[unlikely]] {
    channel = &search(purpose, limit, busy_predecessor);
    if (channel->number == bypass_queue) return *channel;
    thread.last_queue = channel->number;
  }
  channel->last_thread.store(thread.number, std::memory_order_relaxed);
  return *channel;
}

void ChannelSet::join_last_in_turn() {
  unsigned& own = this_thread_state().last_queue;
  const unsigned last = queue_in_turn_.load(std::memory_order_relaxed);
  if (Channel* const channel = find(last); channel != nullptr && channel->idle())
    own = last;
  else
    queue_in_turn_.store(own, std::memory_order_relaxed);
}

Channel& ChannelSet::search(Purpose purpose, unsigned limit, Channel* busy_predecessor) {
  // Another thread's queue is idle between its regions, and taking it would start a game of musical chairs. So a new
  // queue is better, while there may be one.
  const unsigned self = this_thread_state().number;
  Channel* borrowed = nullptr;
  unsigned made = 0;
  for (; made < limit && find(made) != nullptr; ++made) {
    Channel& channel = *find(made);
    if (!is_vacant(channel)) continue;
    if (channel.last_thread.load(std::memory_order_relaxed) == self) return channel;
    if (borrowed == nullptr) borrowed = &channel;
  }
  if (made < limit) {
    try {
      return *make(made);
    } catch (const Error& error) {
      if (made == 0) throw;
      log(LogLevel::info, "carrying on with {} queues: {}", made, error.what());
      limit_ = made;
    }
  }
  if (borrowed != nullptr) return *borrowed;
  if (purpose == Purpose::copies) return bypass();
  if (busy_predecessor != nullptr) return *busy_predecessor;
  return *find((this_thread_state().last_queue + 1) % made);
}

Channel* ChannelSet::make(unsigned number) {
  if (Channel* const channel = find(number)) return channel;
  // Freeing may wait for every kernel, and one of them is waiting for the bypass queue.
  if (number != bypass_queue) memory_.leave_free(tuning::driver_headroom);
  const std::lock_guard lock(making_);
  if (find(number) == nullptr) channels_[number] = new Channel(backend_, number);
  return find(number);
}

}  // namespace doorbell
