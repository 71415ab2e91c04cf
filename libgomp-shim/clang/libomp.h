// libomp, which stays the host's runtime. It is found when first needed, so building Doorbell does not need it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libgomp-shim/clang/abi.h"
#include "libgomp-shim/clang/task_hooks.h"

namespace doorbell::clang {

/// libomp's own definitions, whatever has been put in front of them.
struct Libomp : TaskCalls {
  int (*default_device)();
  int (*in_explicit_task)();
  int (*in_final_task)();
  int (*nesting_level)();
  /// 0 in a thread's initial task, which has no parent. Any other is in `parallel`, `teams` or a task.
  std::uint64_t (*parent_task)();
  int (*cancellation_enabled)();
  std::int32_t (*this_thread)(const Location*);
  Task* (*allocate_task)(const Location*, std::int32_t thread, std::int32_t flags, std::size_t task_bytes,
                         std::size_t shared_bytes, Task::Routine);
  void (*begin_undeferred)(const Location*, std::int32_t thread, Task*);
  void (*end_undeferred)(const Location*, std::int32_t thread, Task*);
  /// Completes a proxy task, on one of libomp's threads.
  void (*complete)(std::int32_t thread, Task*);
  /// From any thread. Its successors are released, and it is freed, at its team's next scheduling point.
  void (*complete_from_outside)(Task*);
};

const Libomp& libomp();

}  // namespace doorbell::clang
