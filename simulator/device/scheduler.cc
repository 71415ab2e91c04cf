#include "simulator/device/scheduler.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

namespace doorbell::sim {
namespace {

/// Wave instructions between two looks at the queues.
constexpr int64_t turn = 30'000;
/// A kernel that needs fewer never wakes a second thread.
constexpr int64_t first_turn = 3'000;
/// After this many turns, a work-group may be spinning for one that has not started.
constexpr unsigned old_age = 64;
constexpr unsigned groups_per_compute_unit = 4;
constexpr uint64_t shortest_rest = 10'000, longest_rest = 2'000'000;
/// For this many nanoseconds after any work, the next packet is likely to come sooner than a thread can wake.
constexpr uint64_t vigil = 50'000;

}  // namespace

/// The tasks that run one dispatch.
struct Crew {
  std::shared_ptr<Dispatch> dispatch;
  unsigned tasks = 1;
};

void Scheduler::add(Queue& queue) {
  {
    const std::lock_guard lock(queues_mutex_);
    queues_.push_back(&queue);
  }
  const std::lock_guard lock(mutex_);
  last_busy_ = now();
  if (threads_ == 0) call_for_help();
}

void Scheduler::remove(Queue& queue) {
  const std::lock_guard lock(queues_mutex_);
  std::erase(queues_, &queue);
}

void Scheduler::submit(std::shared_ptr<Dispatch> dispatch) {
  auto group = std::make_unique<WorkGroup>(dispatch);
  const std::lock_guard lock(mutex_);
  ready_.push_back({std::move(group), std::make_shared<Crew>(Crew{std::move(dispatch)})});
  idle_turns_ = 0;
}

void Scheduler::nudge() {
  {
    const std::lock_guard lock(mutex_);
    nudged_ = true;
    if (resting_ < threads_) return;
  }
  wake_.notify_one();
}

/// While this thread holds one of the crew's tasks.
bool Scheduler::has_use_for_help(const Crew& crew) const {
  if (ready_.empty() || cores_ == 1) return false;
  // A lone thread needs no locked instructions and keeps its cache lines, which may be worth more than a few cores.
  const Dispatch& dispatch = *crew.dispatch;
  return ready_.size() >= crew.tasks || dispatch.scattered_atomics <= (cores_ - 1) * dispatch.instructions;
}

void Scheduler::call_for_help() {
  if (resting_ > 0) return wake_.notify_one();
  if (threads_ == cores_) return;
  ++threads_;
  // The program's signal handlers expect to run on its own threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([this] { work(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool Scheduler::poll_queues() {
  const std::shared_lock lock(queues_mutex_);
  bool moved = false;
  for (Queue* queue : queues_) moved |= queue->poll();
  return moved;
}

void Scheduler::work() {
  pthread_setname_np(pthread_self(), "doorbell-sim");
  prctl(PR_SET_TIMERSLACK, shortest_rest / 2);
  // The program may flush denormals, or trap on exceptions.
  std::fesetenv(FE_DFL_ENV);
  for (;;) {
    const bool moved = poll_queues();
    std::unique_lock lock(mutex_);
    if (moved) last_busy_ = now();
    // Once every work-group has been found waiting twice over, they wait for the host or for another thread.
    if (idle_turns_ < 2 * ready_.size()) {
      take_turn(lock);
    } else if (!moved) {
      rest(lock);
      idle_turns_ = 0;
    }
  }
}

void Scheduler::rest(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(nudged_, false)) return;
  ++resting_;
  if (has_watcher_) {
    wake_.wait(lock);
  } else if (const uint64_t start = now(); start - last_busy_ < vigil && start >= crowded_until_) {
    has_watcher_ = true;
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
    // A thread that spins, as ROCr's waits do, keeps a core that is yielded to it, but loses it to one that wakes.
    if (now() - start > vigil) crowded_until_ = now() + longest_rest;
    has_watcher_ = false;
  } else {
    has_watcher_ = true;
    // Polling so adds at most a quarter to the time that the program has left the device idle.
    wake_.wait_for(lock, std::chrono::nanoseconds(std::clamp((now() - last_busy_) / 4, shortest_rest, longest_rest)));
    has_watcher_ = false;
  }
  wake_.wait(lock, [this] { return !has_lone_turn_; });
  --resting_;
  nudged_ = false;
}

void Scheduler::take_turn(std::unique_lock<std::mutex>& lock) {
  using enum WorkGroup::Outcome;
  Task task = std::move(ready_.front());
  ready_.pop_front();
  Crew& crew = *task.crew;
  Dispatch& dispatch = *crew.dispatch;
  const bool is_alone = has_lone_turn_ = resting_ + 1 == threads_ && !has_use_for_help(crew);
  lock.unlock();
  const uint64_t before = progress_.core_time();
  const WorkGroup::Outcome outcome = task.group->run(dispatch.instructions == 0 ? first_turn : turn, is_alone);
  dispatch.core_time += progress_.core_time() - before;
  if (outcome == finished)
    task.group.reset();
  else
    progress_.running(dispatch);

  lock.lock();
  has_lone_turn_ = false;
  idle_turns_ = outcome == idle ? idle_turns_ + 1 : 0;
  if (outcome != idle) last_busy_ = now();
  if (outcome == finished) {
    if (--crew.tasks > 0) return;
    lock.unlock();
    progress_.finished(dispatch);
    return dispatch.owner.finished(dispatch);
  }

  const bool may_be_stuck = outcome == idle || task.group->age() % old_age == 0;
  const unsigned room = may_be_stuck ? groups_per_compute_unit * Gpu::compute_units() : cores_;
  if (crew.tasks < room && dispatch.claimed_groups() < dispatch.group_count) {
    ++crew.tasks;
    ready_.push_back({std::make_unique<WorkGroup>(crew.dispatch), task.crew});
  }
  if (outcome == preempted && has_use_for_help(crew)) call_for_help();
  ready_.push_back(std::move(task));
}

}  // namespace doorbell::sim
