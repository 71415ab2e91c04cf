#pragma once

#include <exception>

#include "plugin/core/error.h"

/// Defines one of libomptarget's entry points.
#define DOORBELL_ENTRY extern "C" DOORBELL_API

namespace doorbell::clang {

/// Runs the body of an entry point. The program has no way to be told of a failure, so one ends it.
template <class Body>
auto guarded(Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    fatal(error.what());
  }
}

}  // namespace doorbell::clang
