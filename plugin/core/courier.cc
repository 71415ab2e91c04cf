#include "plugin/core/courier.h"

#include "plugin/core/engine.h"
#include "plugin/core/log.h"
#include "plugin/core/record.h"

namespace doorbell {
namespace {

/// How far past a session that is not ready a thread looks for one that is.
constexpr unsigned look_ahead = 32;

}  // namespace

Courier::~Courier() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wanted_.notify_all();
  for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
}

Fence Courier::defer(Record& record) {
  std::unique_lock lock(mutex_);
  if (end() - first_waiting_ >= tuning::max_deferred_sessions) {
    const Serial oldest = first_waiting_;
    lock.unlock();
    wait_for(oldest + look_ahead);
    lock.lock();
  }
  forget_notified();
  if (threads_.empty()) add_thread();
  entries_.push_back({&record, std::nullopt});
  if (end() - first_waiting_ <= look_ahead) call_for_thread();
  return {deferred_queue, end() - 1};
}

void Courier::add_thread() {
  threads_.reserve(tuning::couriers);
  threads_.push_back(start_thread("doorbell-submit", [this] { run(); }));
  ++idle_threads_;
}

void Courier::call_for_thread() {
  if (!find_ready()) return;
  if (idle_threads_ > 0) return wanted_.notify_one();
  if (threads_.size() == tuning::couriers) return;
  try {
    add_thread();
  } catch (const std::exception& error) {
    log(LogLevel::info, "{}", error.what());
  }
}

std::optional<Fence> Courier::submitted(Serial serial) const {
  return serial < first_ ? Fence{} : entries_[serial - first_].submitted;
}

std::optional<Fence> Courier::look_up(Serial serial) {
  if (serial > highest_taken_.load(std::memory_order_acquire)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return submitted(serial);
}

Fence Courier::wait_for(Serial serial) {
  Backoff backoff = engine_.backoff();
  while (true) {
    if (const std::optional<Fence> fence = look_up(serial)) return *fence;
    engine_.tracker.help_if_needed();
    engine_.pause(backoff, {});
  }
}

void Courier::wait_until_all_submitted() {
  std::unique_lock lock(mutex_);
  const Serial first = first_;
  const Serial last = end() - 1;
  lock.unlock();
  for (Serial serial = last; serial >= first; --serial) wait_for(serial);
}

std::optional<Courier::Serial> Courier::find_ready() {
  while (first_waiting_ < end() && entries_[first_waiting_ - first_].waiting == nullptr) ++first_waiting_;
  const auto is_in_place = [&](Fence fence) { return fence.queue != deferred_queue || submitted(fence.ticket); };
  for (Serial serial = first_waiting_; serial < std::min(end(), first_waiting_ + look_ahead); ++serial) {
    const Record* const record = entries_[serial - first_].waiting;
    if (record != nullptr && std::ranges::all_of(record->predecessors(), is_in_place)) return serial;
  }
  return std::nullopt;
}

void Courier::forget_notified() {
  while (first_ < first_waiting_ && submitted(first_) && engine_.tracker.is_notified(*submitted(first_))) {
    entries_.pop_front();
    ++first_;
  }
}

void Courier::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    std::optional<Serial> serial;
    wanted_.wait(lock, [&] { return stopping_ || (serial = find_ready()); });
    if (stopping_) return;
    --idle_threads_;
    Record& record = *std::exchange(entries_[*serial - first_].waiting, nullptr);
    highest_taken_.store(std::max(*serial, highest_taken_.load(std::memory_order_relaxed)), std::memory_order_release);
    call_for_thread();
    lock.unlock();

    Fence fence;
    try {
      fence = record.submit_detached();
    } catch (const std::exception& error) {
      engine_.die(error.what());
    }

    lock.lock();
    entries_[*serial - first_].submitted = fence;
    ++idle_threads_;
    forget_notified();
  }
}

}  // namespace doorbell
