// The calls into libomp that the preloaded library sees first, and hands to Clang's front once that is loaded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libgomp-shim/clang/abi.h"
#include "plugin/core/api.h"

namespace doorbell::clang {

struct TaskCalls {
  Task* (*allocate_target_task)(const Location*, std::int32_t thread, std::int32_t flags, std::size_t task_bytes,
                                std::size_t shared_bytes, Task::Routine, std::int64_t device);
  std::int32_t (*submit)(const Location*, std::int32_t thread, Task*);
  std::int32_t (*submit_with_dependences)(const Location*, std::int32_t thread, Task*, std::int32_t count,
                                          TaskDependence*, std::int32_t more_count, TaskDependence* more);
  void (*wait_for_dependences)(const Location*, std::int32_t thread, std::int32_t count, TaskDependence*,
                               std::int32_t more_count, TaskDependence* more);
  void (*wait_for_dependences_51)(const Location*, std::int32_t thread, std::int32_t count, TaskDependence*,
                                  std::int32_t more_count, TaskDependence* more, std::int32_t nowait);
  std::int32_t (*wait_for_children)(const Location*, std::int32_t thread);
};

struct TaskHooks {
  TaskCalls libomp;  ///< A process may hold several copies of libomp. Only the calls meant for this one are hooked.
  TaskCalls front;
  /// Called as the process ends, before libomp's destructor. The front's own destructors come after that.
  void (*before_libomp_ends)();
};

}  // namespace doorbell::clang

/// `hooks` must last as long as the process.
extern "C" DOORBELL_API void doorbell_install_task_hooks(const doorbell::clang::TaskHooks* hooks);
