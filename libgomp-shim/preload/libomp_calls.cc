// Part of the preloaded library, so it uses nothing but the C library. Programs name libomp before libomptarget, which
// therefore cannot see these calls by itself.
#include <atomic>
#include <type_traits>

#include "libgomp-shim/clang/task_hooks.h"
#include "libgomp-shim/preload/next_definition.h"

namespace doorbell::clang {
namespace {

std::atomic<const TaskHooks*> installed_hooks;

/// The front's function if the caller's libomp is the one that the front works with, and otherwise libomp's.
/// `location` lies in the calling library, and unlike the return address it survives a tail call.
template <auto member>
auto choose(NextDefinition& next, const Location* location, const void* return_address) {
  using Function = std::remove_pointer_t<std::remove_reference_t<decltype(TaskCalls{}.*member)>>;
  Function* const original = next.get<Function>(location ? location : return_address);
  const TaskHooks* const hooks = installed_hooks.load(std::memory_order_acquire);
  return hooks && hooks->libomp.*member == original ? hooks->front.*member : original;
}

[[gnu::destructor]] void before_libomp_ends() {
  if (const TaskHooks* const hooks = installed_hooks.load(std::memory_order_acquire)) hooks->before_libomp_ends();
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DOORBELL_HOOK(Result, name, member, parameters, arguments)                            \
  extern "C" DOORBELL_API Result name parameters {                                            \
    static constinit NextDefinition next(#name, "VERSION");                                   \
    return choose<&TaskCalls::member>(next, location, __builtin_return_address(0)) arguments; \
  }                                                                                           \
  __asm__(".symver " #name "," #name "@@@VERSION");
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
DOORBELL_HOOK(Task*, __kmpc_omp_target_task_alloc, allocate_target_task,
              (const Location* location, std::int32_t thread, std::int32_t flags, std::size_t task_bytes,
               std::size_t shared_bytes, Task::Routine routine, std::int64_t device),
              (location, thread, flags, task_bytes, shared_bytes, routine, device))
DOORBELL_HOOK(std::int32_t, __kmpc_omp_task, submit,
              (const Location* location, std::int32_t thread, Task* task),
              (location, thread, task))
DOORBELL_HOOK(std::int32_t, __kmpc_omp_task_with_deps, submit_with_dependences,
              (const Location* location, std::int32_t thread, Task* task, std::int32_t count, TaskDependence* list,
               std::int32_t more_count, TaskDependence* more),
              (location, thread, task, count, list, more_count, more))
DOORBELL_HOOK(void, __kmpc_omp_wait_deps, wait_for_dependences,
              (const Location* location, std::int32_t thread, std::int32_t count, TaskDependence* list,
               std::int32_t more_count, TaskDependence* more),
              (location, thread, count, list, more_count, more))
DOORBELL_HOOK(void, __kmpc_omp_taskwait_deps_51, wait_for_dependences_51,
              (const Location* location, std::int32_t thread, std::int32_t count, TaskDependence* list,
               std::int32_t more_count, TaskDependence* more, std::int32_t nowait),
              (location, thread, count, list, more_count, more, nowait))
DOORBELL_HOOK(std::int32_t, __kmpc_omp_taskwait, wait_for_children,
              (const Location* location, std::int32_t thread),
              (location, thread))
// clang-format on

}  // namespace doorbell::clang

void doorbell_install_task_hooks(const doorbell::clang::TaskHooks* hooks) {
  doorbell::clang::installed_hooks.store(hooks, std::memory_order_release);
}
