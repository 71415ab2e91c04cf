#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "plugin/core/error.h"
#include "plugin/core/fatal_signal.h"
#include "plugin/core/log.h"

/// Defines one of libomptarget's entry points.
#define DOORBELL_ENTRY extern "C" DOORBELL_API

namespace doorbell::clang {

/// Runs the body of an entry point. The program has no way to be told of a failure, so one ends it. As under
/// LLVM's runtime that is by a signal, which scripts look for and which stops a debugger at the construct.
template <class Body>
auto guarded(const Body& body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    abort_on_fatal_errors();
    fatal(error.what());
  }
}

}  // namespace doorbell::clang
