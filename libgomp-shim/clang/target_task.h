// `nowait`. Clang wraps the construct in a task of libomp's, which would run it on a helper thread once its
// predecessors are complete. Where the preloaded library shows us that task, its routine is run at once instead, only
// to learn the construct, and the Timeline orders that on the device. The task stays open until the construct is done.
#pragma once

#include "libgomp-shim/clang/host_tasks.h"
#include "libgomp-shim/mapping/construct.h"

namespace doorbell::clang {

/// One run of a target task's routine.
class TargetTask {
 public:
  /// Asks the preloaded library, if there is one, for libomp's target tasks.
  static void take_over();
  /// For when a library is unloaded.
  static void forget_routines();

  /// For a `nowait` entry point. Null if the construct's predecessors are complete and it is to be run there and then.
  static TargetTask* claim();
  /// The routine is about to run the region's host version. `task` is what `claim` returned.
  static void run_on_host(TargetTask* task);

  /// The construct starts once the routine has returned.
  void adopt(mapping::Construct::Lease construct);
  void await_predecessors() const;

  /// Starts or defers a task that `take_over` has led here.
  static void start(Encounter encounter, Task* task, const Dependences& dependences);

 private:
  /// `pending` is null if the predecessors are complete.
  TargetTask(Task* task, const Dependences* pending) : task_(task), pending_(pending) {}

  void run_routine(std::int32_t thread);
  void run_ahead(Encounter encounter);

  Task* task_;
  const Dependences* pending_;
  mapping::Construct::Lease construct_;
  bool offloads_ = false;
};

}  // namespace doorbell::clang
