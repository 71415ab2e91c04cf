#include "libgomp-shim/clang/libomp.h"

#include <dlfcn.h>

#include "plugin/core/error.h"

namespace doorbell::clang {
namespace {

/// The copy that the program is bound to, under whatever name it was installed.
void* open_libomp() {
  Dl_info found{};
  void* const symbol = dlsym(RTLD_DEFAULT, "__kmpc_global_thread_num");
  void* const library = dlopen(symbol && dladdr(symbol, &found) != 0 ? found.dli_fname : "libomp.so.5", RTLD_LAZY);
  if (!library) fatal(fmt::format("a program built by Clang needs libomp: {}", dlerror()));
  return library;
}

Libomp load() {
  const auto set = [library = open_libomp()]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (!function) fatal(fmt::format("libomp lacks {}; that of LLVM 19 or later is needed", name));
  };
  Libomp calls{};
  set(calls.allocate_target_task, "__kmpc_omp_target_task_alloc");
  set(calls.submit, "__kmpc_omp_task");
  set(calls.submit_with_dependences, "__kmpc_omp_task_with_deps");
  set(calls.wait_for_dependences, "__kmpc_omp_wait_deps");
  set(calls.wait_for_dependences_51, "__kmpc_omp_taskwait_deps_51");
  set(calls.default_device, "omp_get_default_device");
  set(calls.in_explicit_task, "omp_in_explicit_task");
  set(calls.in_final_task, "omp_in_final");
  set(calls.nesting_level, "omp_get_level");
  set(calls.parent_task, "__kmpc_get_parent_taskid");
  set(calls.wait_for_children, "__kmpc_omp_taskwait");
  set(calls.cancellation_enabled, "omp_get_cancellation");
  set(calls.this_thread, "__kmpc_global_thread_num");
  set(calls.allocate_task, "__kmpc_omp_task_alloc");
  set(calls.begin_undeferred, "__kmpc_omp_task_begin_if0");
  set(calls.end_undeferred, "__kmpc_omp_task_complete_if0");
  set(calls.complete, "__kmpc_proxy_task_completed");
  set(calls.complete_from_outside, "__kmpc_proxy_task_completed_ooo");
  return calls;
}

}  // namespace

const Libomp& libomp() {
  static const Libomp calls = load();
  return calls;
}

}  // namespace doorbell::clang
