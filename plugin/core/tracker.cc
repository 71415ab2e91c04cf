#include "plugin/core/tracker.h"

#include "plugin/core/engine.h"
#include "plugin/core/record.h"

namespace doorbell {

Tracker::~Tracker() {
  if (!started_) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  needed_.notify_one();
  pthread_join(thread_, nullptr);
}

void Tracker::start_once() {
  const std::lock_guard lock(mutex_);
  if (!started_) thread_ = start_thread("doorbell-finish", [this] { run(); });
  started_ = true;
}

void Tracker::enlist(Record& record) noexcept {
  const Fence fence = record.submitter().last();
  Line& line = lines_[fence.queue];
  {
    const std::lock_guard lock(line.mutex);
    (line.head == nullptr ? line.head : line.tail->next) = &record;
    line.tail = &record;
    if (line.first_unsettled.load(std::memory_order_relaxed) == nullptr) {
      line.first_unsettled.store(&record, std::memory_order_release);
      line.awaited.store(fence.ticket, std::memory_order_release);
    }
  }
  // This thread writes `enlisted` and reads `asleep_`, and the completion thread does the reverse, so one sees the
  // other.
  line.enlisted = fence.ticket;
  if (asleep_ && asleep_.exchange(false)) {
    const std::lock_guard lock(mutex_);
    needed_.notify_one();
  }
}

bool Tracker::settle(unsigned queue, bool serve) {
  Line& line = lines_[queue];
  if (line.awaited.load(std::memory_order_acquire) == 0) return false;
  Channel& channel = *engine_.channels.find(queue);
  const std::unique_lock serving(channel.serving, std::try_to_lock);
  if (!serving || engine_.lost()) return false;

  bool moved = false;
  while (Record* const record = line.first_unsettled.load(std::memory_order_acquire)) {
    // A kernel is not even served before its predecessors have settled, so that output keeps their order.
    if (!std::ranges::all_of(record->predecessors(), [&](Fence fence) { return is_settled(fence); })) break;
    const Ticket ticket = record->submitter().last().ticket;
    if (!channel.reached(ticket)) {
      if (serve) record->submitter().poll_service();
      break;
    }
    record->settle();
    moved = true;
    const std::lock_guard lock(line.mutex);
    line.first_unsettled.store(record->next, std::memory_order_release);
    line.awaited.store(record->next != nullptr ? record->next->submitter().last().ticket : 0,
                       std::memory_order_release);
    line.settled.store(ticket, std::memory_order_release);
  }
  return moved;
}

bool Tracker::settle_all(bool serve) {
  try {
    // Inside a Service, the queue that it belongs to is half way through settling or serving.
    if (this_thread_state().in_service) return settle(bypass_queue, serve);
    bool moved = false;
    for (unsigned queue = 0; queue < channel_count; ++queue) moved |= settle(queue, serve);
    return moved;
  } catch (const std::exception& error) {
    engine_.die(error.what());
  }
}

Record* Tracker::take_notifiable(Line& line) {
  const std::lock_guard lock(line.mutex);
  Record* const record = line.head;
  if (record == line.first_unsettled.load(std::memory_order_relaxed)) return nullptr;
  if (!std::ranges::all_of(record->predecessors(), [&](Fence fence) { return is_notified(fence); })) return nullptr;
  line.head = record->next;
  return record;
}

bool Tracker::notify(Line& line) {
  if (line.notified.load(std::memory_order_relaxed) == line.settled.load(std::memory_order_relaxed)) return false;
  if (line.notifying.exchange(true, std::memory_order_acquire)) return false;
  const ScopedFlag in_completion(this_thread_state().in_completion);
  bool moved = false;
  while (Record* const record = take_notifiable(line)) {
    const Completion completion = record->completion();
    const Ticket ticket = record->submitter().last().ticket;
    engine_.records.put_back_shared(*record);
    if (completion.call != nullptr) completion.call(completion.context);
    line.notified.store(ticket, std::memory_order_release);
    moved = true;
  }
  line.notifying.store(false, std::memory_order_release);
  return moved;
}

bool Tracker::notify_all() {
  try {
    bool moved = false;
    for (Line& line : lines_) moved |= notify(line);
    return moved;
  } catch (const std::exception& error) {
    engine_.die(error.what());
  }
}

bool Tracker::poll_settled(Fence fence) {
  if (!is_settled(fence)) settle_all(this_thread_state().in_completion);
  return is_settled(fence);
}

void Tracker::wait_until_settled(Fence fence) {
  if (!is_settled(fence)) wait_for_stage(fence, false);
}

void Tracker::wait(Fence fence) {
  const ThreadState& thread = this_thread_state();
  if (thread.in_service && fence.queue != bypass_queue) return;  // As in Engine::drain.
  if (thread.in_service || thread.in_completion) return wait_until_settled(fence);
  if (!is_notified(fence)) wait_for_stage(fence, true);
}

void Tracker::wait_for_stage(Fence fence, bool notified) {
  const Timestamp start = observed() ? timestamp_now() : 0;
  const bool serve = notified || this_thread_state().in_completion;
  Backoff backoff = engine_.backoff();
  while (true) {
    bool moved = settle_all(serve);
    if (notified) moved |= notify_all();
    if (notified ? is_notified(fence) : is_settled(fence)) break;
    if (!moved) engine_.pause(backoff, engine_.channels.reached(fence) ? Fence{} : fence);
  }
  if (start != 0) publish(&Observer::waited, {start, timestamp_now()});
}

void Tracker::finish_services(unsigned queue) {
  Line& line = lines_[queue];
  Channel& channel = *engine_.channels.find(queue);
  // Kernels behind the first unfinished one never started.
  for (Record* record = line.first_unsettled; record != nullptr;) {
    record->submitter().finish_service();
    if (!channel.reached(record->submitter().last().ticket)) return;
    const std::lock_guard lock(line.mutex);
    record = record->next;
  }
}

/// Some ticket that a session is waiting for, or a default fence if they all wait for threads.
Fence Tracker::next_awaited() {
  for (unsigned queue = 0; queue < channel_count; ++queue)
    if (const Fence fence{queue, lines_[queue].awaited.load(std::memory_order_acquire)};
        !engine_.channels.reached(fence))
      return fence;
  return {};
}

bool Tracker::has_work() const {
  return std::ranges::any_of(lines_, [](const Line& line) { return line.enlisted > line.notified; });
}

bool Tracker::sleep_until_needed() {
  std::unique_lock lock(mutex_);
  needed_.wait(lock, [this] {
    asleep_ = true;
    return stopping_ || has_work();
  });
  asleep_ = false;
  return !stopping_;
}

void Tracker::run() {
  try {
    Backoff backoff = engine_.backoff(tuning::completion_spin);
    while (!stopping_.load(std::memory_order_relaxed)) {
      bool moved = settle_all(true);
      moved |= notify_all();
      if (const auto slice = moved ? std::nullopt : backoff.pause(true); slice && has_work()) {
        // Work that ended since the look above must not wait out a sleep.
        if (const Fence fence = next_awaited(); fence.ticket != 0 || !settle_all(true)) engine_.sleep(fence, *slice);
      } else if (moved || (slice && sleep_until_needed())) {
        backoff.restart();
      }
    }
  } catch (const std::exception& error) {
    engine_.die(error.what());
  }
}

}  // namespace doorbell
