#include "plugin/core/gate.h"

#include <mutex>

#include "plugin/core/engine.h"

namespace doorbell {

void Gate::wait(ExternalSemaphore& semaphore, std::uint64_t value) {
  if (!semaphore.joins_streams()) return semaphore.wait(value, nullptr);
  // An earlier session must not land behind the wait: the other side may be waiting for its results.
  engine_.courier.wait_until_all_submitted();
  Channel& first = channels_.first();
  const std::lock_guard lock(first.submission);
  semaphore.wait(value, first.queue->native_stream());
  past_wait_ = first.last_ticket = first.queue->submit({});
}

void Gate::signal(ExternalSemaphore& semaphore, std::uint64_t value) {
  if (!semaphore.joins_streams()) {
    engine_.drain();
    return semaphore.signal(value, nullptr);
  }
  engine_.courier.wait_until_all_submitted();
  Channel& first = channels_.first();
  const std::lock_guard lock(first.submission);
  channels_.for_each([&](Channel& other) {
    if (&other != &first && !other.idle()) first.queue->follow(other.number, other.last());
  });
  semaphore.signal(value, first.queue->native_stream());
}

}  // namespace doorbell
