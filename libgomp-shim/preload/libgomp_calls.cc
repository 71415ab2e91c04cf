// The library that is preloaded. Child processes inherit it, so it needs only the C library, and it passes every call
// on to libgomp until the process registers device code. Then it loads the front.
#include <dlfcn.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "libgomp-shim/dynamic_object.h"
#include "libgomp-shim/gcc/calls.h"
#include "libgomp-shim/preload/early_registration.h"
#include "libgomp-shim/preload/next_definition.h"
#include "plugin/core/api.h"

namespace doorbell::gcc {
namespace {

std::atomic<const Front*> loaded_front = nullptr;
std::atomic<const Front*> serving = nullptr;
std::atomic<bool> libgomp_in_use = false;
std::atomic<bool> tasks_missed = false;

const Front* front() { return loaded_front.load(std::memory_order_acquire); }

/// Sets a flag without taking its cache line from other threads each time.
void raise(std::atomic<bool>& flag) {
  if (!flag.load(std::memory_order_relaxed)) flag = true;
}

const Front& load_front(const void* client) {
  if (const Front* loaded = front()) return *loaded;
  Dl_info self;
  dladdr(&loaded_front, &self);
  const char* const slash = std::strrchr(self.dli_fname, '/');
  const int folder_length = slash ? static_cast<int>(slash + 1 - self.dli_fname) : 0;
  char path[PATH_MAX];
  std::snprintf(path, sizeof path, "%.*slibdoorbell-gcc.so", folder_length, self.dli_fname);

  void* const library = dlopen(path, RTLD_NOW);
  auto* const start =
      reinterpret_cast<decltype(&doorbell_gcc_front)>(library ? dlsym(library, "doorbell_gcc_front") : nullptr);
  if (!start) {
    std::fprintf(stderr, "doorbell: the shim cannot load its other half: %s\n", dlerror());
    std::_Exit(EXIT_FAILURE);
  }
  loaded_front = start({find_next_definition, client, libgomp_in_use, tasks_missed});
  return *front();
}

/// Code from GCC that has no regions registers no image, but it shares the mappings of Clang's code.
bool clang_uses_doorbell() {
  bool found = false;
  DynamicObject::for_each([&](const DynamicObject& object) {
    constexpr char name[] = "libdoorbell-mapping.so";
    found |= std::strncmp(object.soname(), name, sizeof name - 1) == 0;
  });
  return found;
}

[[gnu::noinline]] const Front* find_serving_front(const void* caller) {
  const Front* loaded = front();
  if (!loaded) [[unlikely]] {
    if (libgomp_in_use.load(std::memory_order_relaxed) || !clang_uses_doorbell()) {
      raise(libgomp_in_use);
      return nullptr;
    }
    loaded = &load_front(caller);
  }
  if (!loaded->serves()) return nullptr;
  serving.store(loaded, std::memory_order_release);
  return loaded;
}

/// With no OpenMP runtime in the process, the caller found this function by a weak reference or by `dlsym`, and there
/// are no devices.
template <class Result, class... Parameters>
Result call_next(NextDefinition& next, const void* caller, Parameters... arguments) {
  if (auto* const function = next.get<Result(Parameters...)>(caller)) [[likely]]
    return function(arguments...);
  return Result();
}

/// Out of line, so that the usual path saves no registers.
template <class Result, class... Parameters>
[[gnu::noinline]] Result route(Result (*Front::*call)(const void*, Parameters...), NextDefinition& next,
                               const void* caller, std::type_identity_t<Parameters>... arguments) {
  if (const Front* served = find_serving_front(caller)) return (served->*call)(caller, arguments...);
  return call_next<Result>(next, caller, arguments...);
}

void before_dependent_task(void** depend, bool creates_task) {
  if (const Front* loaded = front())
    loaded->before_dependent_task(depend, creates_task);
  else if (creates_task)
    raise(tasks_missed);
}

void after_wait() {
  if (const Front* loaded = front()) loaded->after_wait();
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DOORBELL_INTERPOSE(Result, name, version, parameters, ...) \
  extern "C" DOORBELL_API Result name parameters {                 \
    static constinit NextDefinition next(#name, version);          \
    const void* const caller = __builtin_return_address(0);        \
    __VA_ARGS__                                                    \
  }                                                                \
  __asm__(".symver " #name "," #name "@@@" version);

#define DOORBELL_DEVICE_CALL(Result, name, version, parameters, arguments) \
  DOORBELL_INTERPOSE(Result, name, version, parameters, {                  \
    if (const Front* served = serving.load(std::memory_order_acquire))     \
      return served->name(caller DOORBELL_UNWRAP arguments);               \
    return route(&Front::name, next, caller DOORBELL_UNWRAP arguments);    \
  })

#define DOORBELL_WAIT(name, version, parameters, arguments)  \
  DOORBELL_INTERPOSE(void, name, version, parameters, {      \
    call_next<void>(next, caller DOORBELL_UNWRAP arguments); \
    after_wait();                                            \
  })

#define DOORBELL_DEPENDENT(name, version, parameters, arguments, has_dependences, creates_task) \
  DOORBELL_INTERPOSE(void, name, version, parameters, {                                         \
    if (has_dependences) before_dependent_task(depend, creates_task);                           \
    call_next<void>(next, caller DOORBELL_UNWRAP arguments);                                    \
  })

#define DOORBELL_REGISTRATION(name, handled, is_done)                                                             \
  DOORBELL_INTERPOSE(void, name, "GOMP_4.5", (unsigned version, const void* table, int type, const void* data), { \
    if (!(is_done) && !load_front(table).handled({version, table, type, data}))                                   \
      call_next<void>(next, caller, version, table, type, data);                                                  \
  })
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
DOORBELL_DEVICE_CALLS(DOORBELL_DEVICE_CALL)

DOORBELL_REGISTRATION(GOMP_offload_register_ver, register_image, repeats_registration(caller))
DOORBELL_REGISTRATION(GOMP_offload_unregister_ver, unregister_image, false)

// Every way in which code outside a parallel region can wait for its tasks.
DOORBELL_WAIT(GOMP_taskwait, "GOMP_2.0", (), ())
DOORBELL_WAIT(GOMP_taskgroup_end, "GOMP_4.0", (), ())
DOORBELL_WAIT(GOMP_barrier, "GOMP_1.0", (), ())
DOORBELL_WAIT(GOMP_loop_end, "GOMP_1.0", (), ())
DOORBELL_WAIT(GOMP_sections_end, "GOMP_1.0", (), ())
DOORBELL_WAIT(GOMP_taskloop, "GOMP_4.5",
              (void* body, void* data, void* copy, long bytes, long alignment, unsigned flags, unsigned long tasks,
               int priority, long start, long end, long step),
              (body, data, copy, bytes, alignment, flags, tasks, priority, start, end, step))
DOORBELL_WAIT(GOMP_taskloop_ull, "GOMP_4.5",
              (void* body, void* data, void* copy, long bytes, long alignment, unsigned flags, unsigned long tasks,
               int priority, unsigned long long start, unsigned long long end, unsigned long long step),
              (body, data, copy, bytes, alignment, flags, tasks, priority, start, end, step))

// Every way in which host work can depend on a construct.
DOORBELL_DEPENDENT(GOMP_task, "GOMP_2.0",
                   (void* body, void* data, void* copy, long bytes, long alignment, bool deferrable, unsigned flags,
                    void** depend, int priority, void* event),
                   (body, data, copy, bytes, alignment, deferrable, flags, depend, priority, event),
                   (flags & task_has_dependences) != 0, true)
DOORBELL_DEPENDENT(GOMP_taskwait_depend, "GOMP_5.0", (void** depend), (depend), true, false)
DOORBELL_DEPENDENT(GOMP_taskwait_depend_nowait, "GOMP_5.1.1", (void** depend), (depend), true, true)
DOORBELL_DEPENDENT(GOMP_interop, "GOMP_5.1.3",
                   (int device, int inits, void* init, void* types, void* preferences, int uses, void* use,
                    int destroys, void* destroy, unsigned flags, void** depend),
                   (device, inits, init, types, preferences, uses, use, destroys, destroy, flags, depend),
                   depend != nullptr, true)
// clang-format on

}  // namespace doorbell::gcc
