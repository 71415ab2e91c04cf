#pragma once

#include <pthread.h>

#include "plugin/core/error.h"

namespace doorbell::mapping {

/// Null until this thread has called `per_thread<T>`.
template <class T>
[[gnu::tls_model("initial-exec")]] inline thread_local T* existing_per_thread = nullptr;

template <class T>
[[gnu::noinline]] T& make_per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t created;
    const auto destroy = [](void* value) {
      existing_per_thread<T> = nullptr;
      delete static_cast<T*>(value);
    };
    if (pthread_key_create(&created, destroy) != 0) fail("the process has no thread-specific key left");
    return created;
  }();
  pthread_setspecific(key, existing_per_thread<T> = new T);
  return *existing_per_thread<T>;
}

/// This thread's T, which is destroyed when the thread ends. Unlike a thread_local object it outlasts the start of
/// `exit`, whose handlers may offload.
template <class T>
T& per_thread() {
  T* const existing = existing_per_thread<T>;
  return existing ? *existing : make_per_thread<T>();
}

}  // namespace doorbell::mapping
