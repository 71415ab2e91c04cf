#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "plugin/core/error.h"
#include "plugin/core/log.h"

/// Defines one of libomptarget's entry points.
#define DOORBELL_ENTRY extern "C" DOORBELL_API

namespace doorbell::clang {

/// Runs the body of an entry point. The program has no way to be told of a failure, so one ends it.
template <class Body>
auto guarded(const Body& body) noexcept {
  try {
    return body();
  } catch (const DeviceFault& fault) {
    // Scripts tell a kernel's crash by the signal, as they do under LLVM's runtime.
    std::fflush(nullptr);
    print_message(fault.what());
    std::abort();
  } catch (const std::exception& error) {
    fatal(error.what());
  }
}

}  // namespace doorbell::clang
