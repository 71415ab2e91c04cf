#include "libgomp-shim/clang/target_task.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/clang/libomp.h"

namespace doorbell::clang {
namespace {

using mapping::Timeline;

/// For `if (false)` Clang makes a target task whose routine is the region's host version, and nothing tells the two
/// apart until they have run. So a routine may run ahead of its predecessors only once it has been seen to offload.
class KnownRoutines {
 public:
  enum class Habit : std::uintptr_t { unknown, offloads, stays_on_host };

  Habit habit(Task::Routine routine) {
    const std::uintptr_t word = slot(routine).load(std::memory_order_relaxed);
    return word >> 2 == key(routine) ? static_cast<Habit>(word & 3) : Habit::unknown;
  }
  void learn(Task::Routine routine, Habit seen) {
    if (habit(routine) != seen)
      slot(routine).store(key(routine) << 2 | static_cast<std::uintptr_t>(seen), std::memory_order_relaxed);
  }
  void clear() {
    for (std::atomic<std::uintptr_t>& word : slots_) word.store(0, std::memory_order_relaxed);
  }

 private:
  static std::uintptr_t key(Task::Routine routine) { return reinterpret_cast<std::uintptr_t>(routine); }
  std::atomic<std::uintptr_t>& slot(Task::Routine routine) { return slots_[key(routine) % slots_.size()]; }

  std::array<std::atomic<std::uintptr_t>, 4093> slots_{};
};
using Habit = KnownRoutines::Habit;

/// Counts the dependent target tasks that helper threads have yet to finish. Whatever follows one of those goes to a
/// helper too, so a long chain would never get back to the device's queues unless the backlog were worked off.
class Backlog {
 public:
  void add() {
    if (open_.fetch_add(1, std::memory_order_relaxed) >= limit) overgrown_.store(true, std::memory_order_relaxed);
  }
  void remove() {
    if (open_.fetch_sub(1, std::memory_order_relaxed) == 1) overgrown_.store(false, std::memory_order_relaxed);
  }
  bool empty() const { return open_.load(std::memory_order_relaxed) == 0; }
  bool overgrown() const { return overgrown_.load(std::memory_order_relaxed); }

 private:
  static constexpr unsigned limit = 64;

  std::atomic<unsigned> open_ = 0;
  std::atomic<bool> overgrown_ = false;
};

/// Whether `taskwait` would wait for exactly what is on this thread's Timeline. The thread can then see to that itself,
/// where in libomp it would spin until core's thread had found a core to run on.
class Children {
 public:
  /// Comes before the submission.
  void add_construct() {
    const int parent = current_parent();
    parent_ = Timeline::busy_on_this_thread() == nullptr || parent == parent_ ? parent : unknown;
  }
  /// The thread might have to run that while it waits.
  void add_host_task() { has_host_tasks_ = true; }
  void note_wait() { has_host_tasks_ = false; }
  bool are_the_timeline() const { return !has_host_tasks_ && parent_ != unknown && parent_ == current_parent(); }

 private:
  static constexpr int unknown = -1;

  /// A thread has one implicit task at each level.
  static int current_parent() { return libomp().in_explicit_task() != 0 ? unknown : libomp().nesting_level(); }

  int parent_ = unknown;
  bool has_host_tasks_ = false;
};

KnownRoutines known_routines;
Backlog backlog;
thread_local TargetTask* running = nullptr;
thread_local constinit Children children;

/// Whether the task depends on nothing open but this thread's Timeline.
bool follows_only_constructs(Encounter encounter, const Dependences& dependences) {
  if (backlog.empty()) return host_predecessors_done(encounter, dependences);
  if (!backlog.overgrown()) return false;
  wait_for_host_predecessors(encounter, dependences);
  return true;
}

bool follows_open_construct(const Dependences& dependences) {
  Timeline* const timeline = Timeline::busy_on_this_thread();
  return timeline && timeline->when_done(dependences.for_timeline(), {[](void* /*context*/) {}, nullptr});
}

/// Marks a target task of ours, which libomp counts as open but is never given to run.
std::int32_t taken_over(std::int32_t /*thread*/, Task* /*task*/) {
  fatal("libomp was handed a target task past the preloaded library; try --runtime=plugin");
}

Task* allocate(const Location* location, std::int32_t thread, std::int32_t flags, std::size_t task_bytes,
               std::size_t shared_bytes, Task::Routine routine, std::int64_t device) {
  // Only libomp knows whether a task has been cancelled.
  if (libomp().in_final_task() != 0 || libomp().cancellation_enabled() != 0 || task_bytes < sizeof(Task))
    return libomp().allocate_target_task(location, thread, flags, task_bytes, shared_bytes, routine, device);
  Task* const task = libomp().allocate_task(location, thread, (flags & ~Task::has_destructors) | Task::proxy,
                                            task_bytes, shared_bytes, taken_over);
  task->destructors = nullptr;
  task->spare = routine;
  return task;
}

/// No compiler passes the second list, but libomp would treat it as part of the first.
template <class Use>
auto with_dependences(std::span<TaskDependence> list, std::span<TaskDependence> more, Use use) {
  return guarded([&] {
    if (more.empty()) return use(Dependences(list));
    std::vector<TaskDependence> both(list.begin(), list.end());
    both.insert(both.end(), more.begin(), more.end());
    return use(Dependences(both));
  });
}

std::int32_t submit(const Location* location, std::int32_t thread, Task* task) {
  if (task->routine != taken_over) {
    children.add_host_task();
    return libomp().submit(location, thread, task);
  }
  guarded([&] { TargetTask::start({location, thread}, task, Dependences({})); });
  return 0;
}

std::int32_t submit_with_dependences(const Location* location, std::int32_t thread, Task* task, std::int32_t count,
                                     TaskDependence* list, std::int32_t more_count, TaskDependence* more) {
  return with_dependences({list, list + count}, {more, more + more_count}, [&](const Dependences& dependences) {
    if (task->routine != taken_over) {
      children.add_host_task();
      return submit_host_task({location, thread}, task, dependences);
    }
    TargetTask::start({location, thread}, task, dependences);
    return 0;
  });
}

void wait(const Location* location, std::int32_t thread, std::int32_t count, TaskDependence* list,
          std::int32_t more_count, TaskDependence* more) {
  with_dependences({list, list + count}, {more, more + more_count},
                   [&](const Dependences& dependences) { wait_for_predecessors({location, thread}, dependences); });
}

/// libomp waits even for `taskwait depend nowait`.
void wait_51(const Location* location, std::int32_t thread, std::int32_t count, TaskDependence* list,
             std::int32_t more_count, TaskDependence* more, std::int32_t /*nowait*/) {
  wait(location, thread, count, list, more_count, more);
}

std::int32_t wait_for_children(const Location* location, std::int32_t thread) {
  if (Timeline* const timeline = Timeline::busy_on_this_thread(); timeline && children.are_the_timeline())
    guarded([&] { timeline->wait_for_all(); });
  children.note_wait();
  return libomp().wait_for_children(location, thread);
}

}  // namespace

void TargetTask::take_over() {
  void* const install = dlsym(RTLD_DEFAULT, "doorbell_install_task_hooks");
  if (!install) return;
  static const TaskHooks hooks{.libomp = libomp(),
                               .front = {allocate, submit, submit_with_dependences, wait, wait_51, wait_for_children},
                               .before_libomp_ends = end_if_interrupted};
  reinterpret_cast<decltype(&doorbell_install_task_hooks)>(install)(&hooks);
}

void TargetTask::forget_routines() { known_routines.clear(); }

void TargetTask::start(Encounter encounter, Task* task, const Dependences& dependences) {
  look_after_proxies(encounter);
  const Habit habit = known_routines.habit(task->spare);
  // An untied task may move to another thread, and so away from the Timeline that holds its children.
  const bool may_chain = !dependences.empty() && libomp().in_explicit_task() == 0;
  const bool is_ready = habit != Habit::stays_on_host &&
                        (dependences.empty() || (may_chain && follows_only_constructs(encounter, dependences)));
  if (is_ready && (habit == Habit::offloads || dependences.empty() || !follows_open_construct(dependences)))
    return TargetTask(task, &dependences).run_ahead(encounter);

  if (may_chain) backlog.add();
  defer_to_helper(encounter, dependences, [task, may_chain](std::int32_t thread) {
    TargetTask(task, nullptr).run_routine(thread);
    if (may_chain) backlog.remove();
    libomp().complete_from_outside(task);
  });
}

void TargetTask::run_routine(std::int32_t thread) {
  TargetTask* const outer = std::exchange(running, this);
  task_->spare(thread, task_);
  running = outer;
  known_routines.learn(task_->spare, offloads_ ? Habit::offloads : Habit::stays_on_host);
  if (task_->destructors) task_->destructors(thread, task_);
}

void TargetTask::run_ahead(Encounter encounter) {
  // A proxy task has no ICVs of its own, and the routine sets the thread limit.
  const Libomp& calls = libomp();
  Task* const frame = calls.allocate_task(encounter.location, encounter.thread, Task::tied, sizeof(Task), 0, nullptr);
  calls.begin_undeferred(encounter.location, encounter.thread, frame);
  run_routine(encounter.thread);
  calls.end_undeferred(encounter.location, encounter.thread, frame);

  const auto complete = [](void* task) { libomp().complete_from_outside(static_cast<Task*>(task)); };
  if (construct_) {
    children.add_construct();
    return Timeline::of_this_thread().submit(std::move(construct_), pending_->for_timeline(), {complete, task_});
  }
  // Tasks that follow this one rely on it for those that it follows.
  await_predecessors();
  complete(task_);
}

TargetTask* TargetTask::claim() {
  if (!running) return nullptr;
  running->offloads_ = true;
  return running->pending_ ? running : nullptr;
}

void TargetTask::run_on_host(TargetTask* task) {
  if (task) task->await_predecessors();
  if (running) std::exchange(running, nullptr)->offloads_ = false;
}

void TargetTask::adopt(mapping::Construct::Lease construct) {
  construct->capture();
  construct_ = std::move(construct);
}

void TargetTask::await_predecessors() const {
  if (Timeline* const timeline = Timeline::busy_on_this_thread()) timeline->wait(pending_->for_timeline());
}

}  // namespace doorbell::clang
