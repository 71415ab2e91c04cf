#pragma once

#include <chrono>
#include <thread>

#include "plugin/core/threads.h"

namespace doorbell::mapping {

/// Waits for something that is rare and mostly brief. Polling keeps the common path, on which nobody waits, free of any
/// cost of waking others.
template <class Condition>
[[gnu::noinline]] void poll_until(Condition holds) {
  constexpr unsigned spins = 500;
  constexpr unsigned yields = 200;
  for (unsigned attempt = 0; !holds(); ++attempt) {
    if (attempt >= spins + yields)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    else if (attempt >= spins)
      std::this_thread::yield();
    else
      relax();
  }
}

}  // namespace doorbell::mapping
