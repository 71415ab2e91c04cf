#include "plugin/core/gate.h"

#include "plugin/core/engine.h"

namespace doorbell {

SharedStream* Gate::stream() {
  const std::lock_guard lock(making_);
  if (!stream_) stream_ = engine_.backend->sharing().semaphore_stream();
  return stream_.get();
}

void Gate::wait(ExternalSemaphore& semaphore, std::uint64_t value) {
  SharedStream* const ordered = stream();
  if (ordered == nullptr) return semaphore.wait(value, nullptr);
  // An earlier session must not land behind the wait: the other side may be waiting for its results.
  engine_.courier.wait_until_all_submitted();
  semaphore.wait(value, ordered->handle());
  waits_.fetch_add(1, std::memory_order_release);
}

void Gate::signal(ExternalSemaphore& semaphore, std::uint64_t value) {
  SharedStream* const ordered = stream();
  if (ordered == nullptr) {
    engine_.drain();
    return semaphore.signal(value, nullptr);
  }
  engine_.courier.wait_until_all_submitted();
  engine_.channels.for_each([&](Channel& channel) {
    const std::lock_guard lock(channel.submission);
    if (!channel.idle()) channel.queue->precede_stream(*ordered);
  });
  semaphore.signal(value, ordered->handle());
}

}  // namespace doorbell
