#pragma once

#include <pthread.h>

#include <mutex>

namespace doorbell {

/// For sections of well under a microsecond. It spins a little before it sleeps, where std::mutex would sleep at once
/// and cost the loser ten regions' time.
class Mutex {
 public:
  Mutex() = default;
  Mutex(const Mutex&) = delete;

  void lock() { pthread_mutex_lock(&mutex_); }
  bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
  void unlock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t mutex_ = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
};

}  // namespace doorbell
