#include "libgomp-shim/clang/host_tasks.h"

#include <semaphore.h>

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "libgomp-shim/clang/libomp.h"

namespace doorbell::clang {
namespace {

using mapping::Timeline;

/// Addresses that no program names, for dependences of our own.
std::array<char, 1024> bridge_tokens;
char sweep_token;

/// libomp calls a proxy task's routine as soon as its predecessors are complete, at once if they are already, and
/// counts the task as open until it is told otherwise.
Task* allocate_proxy(Encounter encounter, Task::Routine routine) {
  return libomp().allocate_task(encounter.location, encounter.thread, Task::proxy, sizeof(Task), 0, routine);
}

std::int32_t submit(Encounter encounter, Task* task, std::span<TaskDependence> list) {
  return libomp().submit_with_dependences(encounter.location, encounter.thread, task,
                                          static_cast<std::int32_t>(list.size()), list.data(), 0, nullptr);
}

/// The proxy task that this thread is submitting, until libomp calls it.
thread_local Task* probe = nullptr;

/// Submits a task that does nothing. Returns it, still open, if it had no predecessor to wait for.
Task* submit_probe(Encounter encounter, std::span<TaskDependence> list) {
  Task* const task = allocate_proxy(encounter, [](std::int32_t thread, Task* self) {
    if (self == probe)
      probe = nullptr;
    else
      libomp().complete(thread, self);
    return 0;
  });
  probe = task;
  submit(encounter, task, list);
  return std::exchange(probe, nullptr) ? nullptr : task;
}

/// A bridge is complete once libomp has called it and the Timeline has too.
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
  // A proxy task takes no locks, so for `mutexinoutset` it has to follow every earlier member of the set.
  for (TaskDependence& dependence : dependences.for_libomp())
    if (dependence.kind == TaskDependence::exclusive) dependence.kind = TaskDependence::out;
  Task* const task = submit_probe(encounter, dependences.for_libomp());
  if (task) libomp().complete(encounter.thread, task);
  return task != nullptr;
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

  Task* const bridge = allocate_proxy(encounter, [](std::int32_t /*thread*/, Task* self) {
    arrive_at_bridge(self);
    return 0;
  });
  if (!timeline->when_done(dependences.for_timeline(), {arrive_at_bridge, bridge})) {
    libomp().complete(encounter.thread, bridge);
    return submit(encounter, task, dependences.for_libomp());
  }
  // With a token of its own the bridge holds up this task alone, and not those that share its addresses.
  static thread_local std::size_t bridges = 0;
  TaskDependence token{address_of(&bridge_tokens[bridges++ % bridge_tokens.size()]), 1, TaskDependence::out};
  submit(encounter, bridge, {&token, 1});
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

/// A thread takes its tasks newest first, so waiting for an old marker frees everything completed since.
void sweep_completed_tasks(Encounter encounter) {
  constexpr unsigned interval = 256;
  static thread_local unsigned tasks = 0;
  static thread_local bool has_marker = false;
  if (++tasks % interval != 0) return;

  TaskDependence token{address_of(&sweep_token), 1, TaskDependence::out};
  if (std::exchange(has_marker, false)) wait_for_host_predecessors(encounter, Dependences({&token, 1}));
  if (Task* const marker = submit_probe(encounter, {&token, 1})) {
    libomp().complete_from_outside(marker);
    has_marker = true;
  }
}

}  // namespace doorbell::clang
