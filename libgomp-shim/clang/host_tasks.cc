#include "libgomp-shim/clang/host_tasks.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "libgomp-shim/clang/libomp.h"
#include "plugin/core/threads.h"

namespace doorbell::clang {
namespace {

using mapping::Timeline;

/// Addresses that no program names, for dependences of our own.
std::array<char, 1024> bridge_tokens;
char sweep_token;

std::int32_t submit(Encounter encounter, Task* task, std::span<TaskDependence> list) {
  return libomp().submit_with_dependences(encounter.location, encounter.thread, task,
                                          static_cast<std::int32_t>(list.size()), list.data(), 0, nullptr);
}

/// The probe that this thread is submitting, until it runs.
thread_local Task* probe = nullptr;

/// Submits a task that does nothing, and that libomp runs the moment it has no open predecessor. True if that was now.
bool is_unblocked(Encounter encounter, std::span<TaskDependence> list) {
  const Task::Routine run = [](std::int32_t /*thread*/, Task* self) {
    if (self == probe) probe = nullptr;
    return 0;
  };
  probe =
      libomp().allocate_task(encounter.location, encounter.thread, Task::tied | Task::unqueued, sizeof(Task), 0, run);
  submit(encounter, probe, list);
  return std::exchange(probe, nullptr) == nullptr;
}

/// libomp counts a proxy task as open until it is told otherwise. It reads the task after calling its routine, so one
/// is submitted only when nothing blocks it, and completed only after that has returned.
Task* allocate_proxy(Encounter encounter) {
  return libomp().allocate_task(encounter.location, encounter.thread, Task::proxy, sizeof(Task), 0,
                                [](std::int32_t /*thread*/, Task* /*self*/) { return 0; });
}

/// A bridge is complete once it has been submitted and the Timeline has called it.
void arrive_at_bridge(void* bridge) {
  auto* const task = static_cast<Task*>(bridge);
  if (std::atomic_ref(task->part).fetch_add(1, std::memory_order_acq_rel) == 1) libomp().complete_from_outside(task);
}

class HelperWork {
 public:
  HelperWork(const Dependences& dependences, std::function<void(std::int32_t)> work) : work_(std::move(work)) {
    sem_init(&constructs_done_, 0, 0);
    const auto post = [](void* semaphore) { sem_post(static_cast<sem_t*>(semaphore)); };
    Timeline* const timeline = Timeline::busy_on_this_thread();
    if (!timeline || !timeline->when_done(dependences.for_timeline(), {post, &constructs_done_}))
      post(&constructs_done_);
  }
  ~HelperWork() { sem_destroy(&constructs_done_); }

  /// Blocking is safe: nothing on a Timeline waits for a task of libomp's.
  void run(std::int32_t thread) {
    while (sem_wait(&constructs_done_) != 0) continue;
    work_(thread);
  }

 private:
  std::function<void(std::int32_t)> work_;
  sem_t constructs_done_{};
};

bool is_initial_task() { return libomp().nesting_level() == 0 && libomp().in_explicit_task() == 0; }

/// Set if a signal handler calls `exit` while constructs are open.
std::optional<int> interrupted_exit;

/// libomp retires one of the program's threads without noticing a task that is completed just then, and later frees it
/// through a parent that is gone. Objects like this one are destroyed before libomp hears of the thread's end.
struct LastWait {
  ~LastWait() {
    if (in_signal_handler()) {
      if (Timeline::busy_on_this_thread()) on_exit([](int status, void*) { interrupted_exit = status; }, nullptr);
      return;
    }
    try {
      if (Timeline* const timeline = Timeline::busy_on_this_thread()) timeline->wait_for_all();
    } catch (const std::exception&) {
      return;  // The device is lost, which is why the process is exiting.
    }
    if (!Timeline::busy_on_this_thread() && is_initial_task())
      libomp().wait_for_children(nullptr, libomp().this_thread(nullptr));
  }
};

}  // namespace

Dependences::Dependences(std::span<TaskDependence> list) : list_(list) {
  using Kind = mapping::Dependence::Kind;
  for (const TaskDependence& dependence : list) {
    // A list that does not fit is ordered against everything.
    if (dependence.kind == TaskDependence::all_memory || dependence.address == ~std::uintptr_t{0} ||
        count_ == converted_.size()) {
      converted_[0] = {0, Kind::all_memory};
      count_ = 1;
      return;
    }
    converted_[count_++] = {dependence.address, dependence.kind == TaskDependence::in ? Kind::in : Kind::out};
  }
}

bool host_predecessors_done(Encounter encounter, const Dependences& dependences) {
  // The probe takes no locks, so for `mutexinoutset` it has to follow every earlier member of the set.
  for (TaskDependence& dependence : dependences.for_libomp())
    if (dependence.kind == TaskDependence::exclusive) dependence.kind = TaskDependence::out;
  return is_unblocked(encounter, dependences.for_libomp());
}

void wait_for_host_predecessors(Encounter encounter, const Dependences& dependences) {
  const std::span<TaskDependence> list = dependences.for_libomp();
  libomp().wait_for_dependences(encounter.location, encounter.thread, static_cast<std::int32_t>(list.size()),
                                list.data(), 0, nullptr);
}

void wait_for_predecessors(Encounter encounter, const Dependences& dependences) {
  wait_for_host_predecessors(encounter, dependences);
  if (Timeline* const timeline = Timeline::busy_on_this_thread()) timeline->wait(dependences.for_timeline());
}

std::int32_t submit_host_task(Encounter encounter, Task* task, const Dependences& dependences) {
  Timeline* const timeline = Timeline::busy_on_this_thread();
  if (!timeline || dependences.empty()) return submit(encounter, task, dependences.for_libomp());

  Task* const bridge = allocate_proxy(encounter);
  if (!timeline->when_done(dependences.for_timeline(), {arrive_at_bridge, bridge})) {
    libomp().complete(encounter.thread, bridge);
    return submit(encounter, task, dependences.for_libomp());
  }
  // With a token of its own the bridge holds up this task alone, and not those that share its addresses.
  static thread_local std::size_t bridges = 0;
  TaskDependence token{address_of(&bridge_tokens[bridges++ % bridge_tokens.size()]), 1, TaskDependence::out};
  if (is_unblocked(encounter, {&token, 1}))
    submit(encounter, bridge, {&token, 1});
  else
    timeline->wait(dependences.for_timeline());
  arrive_at_bridge(bridge);
  std::vector<TaskDependence> list(dependences.for_libomp().begin(), dependences.for_libomp().end());
  list.push_back({token.address, 1, TaskDependence::in});
  return submit(encounter, task, list);
}

void defer_to_helper(Encounter encounter, const Dependences& dependences, std::function<void(std::int32_t)> work) {
  const Task::Routine run = [](std::int32_t thread, Task* self) {
    std::unique_ptr<HelperWork>(static_cast<HelperWork*>(self->shareds))->run(thread);
    return 0;
  };
  auto helper_work = std::make_unique<HelperWork>(dependences, std::move(work));
  Task* const task =
      libomp().allocate_target_task(encounter.location, encounter.thread, Task::tied, sizeof(Task), 0, run, -1);
  task->shareds = helper_work.release();
  submit(encounter, task, dependences.for_libomp());
}

void end_if_interrupted() {
  if (!interrupted_exit) return;
  std::fflush(nullptr);
  _exit(*interrupted_exit);
}

void look_after_proxies(Encounter encounter) {
  static thread_local bool has_last_wait = false;
  if (!has_last_wait && is_initial_task()) {
    static thread_local const LastWait last_wait;
    has_last_wait = true;
  }

  // A thread takes its tasks newest first, so waiting for an old marker frees everything completed since.
  constexpr unsigned interval = 256;
  static thread_local unsigned tasks = 0;
  static thread_local bool has_marker = false;
  if (++tasks % interval != 0) return;

  TaskDependence token{address_of(&sweep_token), 1, TaskDependence::out};
  if (std::exchange(has_marker, false)) wait_for_host_predecessors(encounter, Dependences({&token, 1}));
  if (!is_unblocked(encounter, {&token, 1})) return;
  Task* const marker = allocate_proxy(encounter);
  submit(encounter, marker, {&token, 1});
  libomp().complete_from_outside(marker);
  has_marker = true;
}

}  // namespace doorbell::clang
