// Ordering between libomp's tasks and the constructs on this thread's Timeline, of which libomp knows no dependences.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "libgomp-shim/clang/abi.h"
#include "libgomp-shim/mapping/timeline.h"

namespace doorbell::clang {

/// A task's dependences in both runtimes' words. libomp may change the list that it is given.
class Dependences {
 public:
  explicit Dependences(std::span<TaskDependence> list);

  bool empty() const { return list_.empty(); }
  std::span<TaskDependence> for_libomp() const { return list_; }
  std::span<const mapping::Dependence> for_timeline() const { return {converted_.data(), count_}; }

 private:
  std::span<TaskDependence> list_;
  std::array<mapping::Dependence, 32> converted_;
  std::size_t count_ = 0;
};

/// The thread that meets a construct, as libomp numbers it, and the place in the program.
struct Encounter {
  const Location* location;
  std::int32_t thread;
};

/// Whether every task of libomp's that a new one with these dependences would follow is complete.
bool host_predecessors_done(Encounter encounter, const Dependences& dependences);
void wait_for_host_predecessors(Encounter encounter, const Dependences& dependences);
/// For both libomp's tasks and the Timeline's constructs.
void wait_for_predecessors(Encounter encounter, const Dependences& dependences);

/// Gives libomp a task of the program's, which will follow the Timeline's constructs too.
std::int32_t submit_host_task(Encounter encounter, Task* task, const Dependences& dependences);

/// Runs `work` as a task on one of libomp's helper threads, after all its predecessors.
void defer_to_helper(Encounter encounter, const Dependences& dependences, std::function<void(std::int32_t)> work);

/// Ends the process if a signal handler has called `exit` while constructs were open. libomp's destructor would wait
/// for their kernels.
void end_if_interrupted();

/// Called for each proxy task that will be completed from outside. Lets libomp free such tasks now and then, which it
/// otherwise does only while some thread happens to be waiting, and sees that none outlives the thread that made it.
void look_after_proxies(Encounter encounter);

}  // namespace doorbell::clang
