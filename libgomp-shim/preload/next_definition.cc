#include "libgomp-shim/preload/next_definition.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <new>

#include "libgomp-shim/dynamic_object.h"

namespace doorbell {
namespace {

/// Those that the process began with share one scope, whatever their order.
unsigned initial_objects = ~0U;

[[gnu::constructor]] void count_initial_objects() {
  unsigned count = 0;
  DynamicObject::for_each([&](const DynamicObject&) { ++count; });
  initial_objects = count;
}

struct Caller {
  unsigned position = 0;
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  const char* runtime = "none";  ///< The SONAME of the OpenMP runtime that it was linked with.
};

Caller identify(const void* address) {
  const auto alone = reinterpret_cast<std::uintptr_t>(address);  // Code from a JIT belongs to no object.
  Caller caller{.begin = alone, .end = alone + 1};
  unsigned position = 0;
  DynamicObject::for_each([&](const DynamicObject& object) {
    if (object.holds(address)) {
      const char* runtime = object.supplier("OMP_");
      if (!runtime) runtime = object.supplier("VERSION");  // libomp's.
      caller = {position, object.begin(), object.end(), runtime ? runtime : "none"};
    }
    ++position;
  });
  return caller;
}

struct Definition {
  void* address = nullptr;
  const char* path = nullptr;
  unsigned position = 0;
  int (*thread_number)() = nullptr;
};

/// An address in the runtime that makes the caller's teams, or null if that is not settled yet.
const void* team_maker(const Caller& caller) {
  const void* found = nullptr;
  DynamicObject::for_each([&](const DynamicObject& object) {
    if (object.begin() != caller.begin) return;
    // A tail call from a parallel region's body seems to come from the runtime itself.
    found = object.function("GOMP_parallel");
    object.for_each_import("GOMP_parallel", [&](const void* target) {
      if (!object.holds(target)) found = target;
    });
  });
  return found;
}

/// The linker leaves libgomp out of a program that was linked with this library and calls nothing else of libgomp's.
void supply_libgomp(const Caller& caller) {
  bool is_linked = false;
  bool has_libgomp = false;
  DynamicObject::for_each([&](const DynamicObject& object) {
    if (object.holds(&initial_objects))
      is_linked = std::strcmp(object.soname(), caller.runtime) == 0;
    else
      has_libgomp |= object.function("GOMP_target_ext") != nullptr;
  });
  if (is_linked && !has_libgomp && !dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL)) {
    std::fprintf(stderr, "doorbell: the shim needs libgomp: %s\n", dlerror());
    std::_Exit(EXIT_FAILURE);
  }
}

Definition search(const char* name, const char* version, const Caller& caller) {
  supply_libgomp(caller);
  const auto first_that = [&](auto accepts) {
    Definition found;
    unsigned position = 0;
    DynamicObject::for_each([&](const DynamicObject& object) {
      void* const address = found.address || object.holds(&initial_objects) ? nullptr : object.function(name);
      if (address && accepts(object, address))
        found = {address, object.path(), position, reinterpret_cast<int (*)()>(object.function("omp_get_thread_num"))};
      ++position;
    });
    return found;
  };
  const Definition first = first_that([](const DynamicObject&, void*) { return true; });
  if (!first_that([&](const DynamicObject&, void* address) { return address != first.address; }).address) return first;

  // There are several. The one that makes the caller's teams is known without the loader's lock.
  const void* const maker = team_maker(caller);
  if (const Definition bound = first_that([&](const DynamicObject& object, void*) { return object.holds(maker); });
      bound.address)
    return bound;

  // The global scope comes first, as far as it reached when the caller was loaded.
  void* const next = version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
  if (!next) dlerror();
  const Definition global = first_that([&](const DynamicObject&, void* address) { return address == next; });
  if (global.address && global.position < std::max(caller.position, initial_objects)) return global;
  const Definition own =
      first_that([&](const DynamicObject& object, void*) { return std::strcmp(object.soname(), caller.runtime) == 0; });
  return own.address ? own : global.address ? global : first;
}

/// Keeps a runtime that was opened later from being closed, since its addresses are remembered. A team's other threads
/// could deadlock in the loader, and a runtime that has them cannot be closed anyway.
void* keep(const Definition& definition) {
  if (definition.address && definition.position >= initial_objects &&
      (!definition.thread_number || definition.thread_number() == 0))
    dlopen(definition.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  return definition.address;
}

}  // namespace

void* find_next_definition(const char* name, const char* version, const void* caller) {
  return keep(search(name, version, identify(caller)));
}

void* NextDefinition::bind(const void* caller) {
  const Caller object = identify(caller);
  void* const definition = keep(search(name_, version_, object));
  if (void* const memory = definition ? std::malloc(sizeof(Binding)) : nullptr) {
    auto* const binding = new (memory) Binding{object.begin, object.end - object.begin, definition, bindings_.load()};
    while (!bindings_.compare_exchange_weak(binding->next, binding)) {
    }
  }
  return definition;
}

}  // namespace doorbell
