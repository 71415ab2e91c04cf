// What every GOMP_OFFLOAD_* entry point needs: to be exported, and to let no exception into libgomp.
#pragma once

#include <exception>

#include "plugin/core/api.h"
#include "plugin/core/error.h"
#include "plugin/core/log.h"

#define GOMP_ENTRY extern "C" DOORBELL_API

/// Defines an entry point whose signature, or whose presence, depends on who opened the plugin. The body runs when
/// libgomp looks the name up, which is after GOMP_OFFLOAD_version, and returns the function or null.
#define GOMP_CHOSEN_ENTRY(name)                                                  \
  extern "C" EntryPoint choose_##name();                                         \
  GOMP_ENTRY void GOMP_OFFLOAD_##name() __attribute__((ifunc("choose_" #name))); \
  EntryPoint choose_##name()

namespace doorbell::gomp {

using EntryPoint = void (*)();

template <class Function>
EntryPoint entry_point(Function* function) {
  return reinterpret_cast<EntryPoint>(function);
}

/// For entry points that can tell libgomp of a failure. It may hold a lock that its exit handler takes, so it is left
/// to end the process itself.
template <class Action>
bool succeeds(Action&& action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    print_message(error.what());
    return false;
  }
}

/// For those that cannot, which libgomp calls without its device lock.
template <class Action>
auto must_succeed(Action&& action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    fatal(error.what());
  }
}

}  // namespace doorbell::gomp
