#pragma once

#include <cstddef>

#include "plugin/core/events.h"

namespace doorbell::check {

/// A variable that libgomp is about to give an allocation of its own.
struct LoneVariable {
  const void* host;
  std::size_t bytes, alignment;
  ConstructSite site;
};

/// The one that this thread is mapping, or null.
extern thread_local const LoneVariable* lone_variable;

}  // namespace doorbell::check
