#include "plugin/core/events.h"

#include <pthread.h>

#include <chrono>
#include <memory>
#include <utility>

#include "plugin/core/threads.h"

namespace doorbell {

std::atomic<Observer*> first_observer{nullptr};

namespace {

constinit thread_local const Origin* innermost = nullptr;

}  // namespace

Timestamp timestamp_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void add_observer(Observer& observer) {
  // A forked child has no right to its parent's trace, and the observers' locks may be held by threads that it lacks.
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { first_observer = nullptr; });
  watch_for_fork();
  observer.next = first_observer;
  while (!first_observer.compare_exchange_weak(observer.next, &observer)) {
  }
}

bool spans_wanted() {
  for (const Observer* observer = first_observer; observer != nullptr; observer = observer->next)
    if (observer->wants_spans()) return true;
  return false;
}

Origin current_origin() { return innermost != nullptr ? *innermost : Origin{}; }

void ConstructScope::begin(const ConstructSite& site, int device_number) {
  static constinit std::atomic<std::uint64_t> count{0};
  std::construct_at(&event_, ConstructEvent{{++count, site}, device_number, timestamp_now()});
  outer_ = std::exchange(innermost, &event_.origin);
  active_ = true;
  publish(&Observer::construct_began, event_);
}

void ConstructScope::end() {
  publish(&Observer::construct_ended, event_);
  innermost = outer_;
}

OriginScope::OriginScope(const Origin& origin) : origin_(origin), outer_(std::exchange(innermost, &origin_)) {}

OriginScope::~OriginScope() { innermost = outer_; }

}  // namespace doorbell
