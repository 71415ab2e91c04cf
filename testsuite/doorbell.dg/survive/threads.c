/* Threads that offload for the first time at once, that map one variable, and that come and go. */
/* { dg-do run } */
/* libomp by itself crashes when a thread ends with a task of its helper threads open. */
/* { dg-require { full || (gcc && !stock) } } */
#include <pthread.h>

#include "support/process.h"

enum { THREADS = 8, ROUNDS = 10, N = 4096 };

static pthread_barrier_t together;
static int table[N], counter, deferred[THREADS];

static void* work(void* argument) {
  const long self = (long)argument;
  pthread_barrier_wait(&together);
  require_device();
  for (int round = 0; round < ROUNDS; round++) {
    /* Whoever comes second must wait for the first one's copy. */
    int seen = 0;
#pragma omp target map(to : table) map(from : seen) map(tofrom : counter)
    {
      seen = table[N - 1 - self];
#pragma omp atomic
      counter++;
    }
    CHECK(seen == N - 1 - self);
  }
  /* The end of a thread is the end of its implicit parallel region. */
#pragma omp target map(tofrom : deferred[self : 1]) nowait
  deferred[self]++;
  return NULL;
}

static void generation(void) {
  pthread_t threads[THREADS];
  for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, (void*)i) == 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

int main(void) {
  enum { GENERATIONS = 10 };
  for (int i = 0; i < N; i++) table[i] = i;
  pthread_barrier_init(&together, NULL, THREADS);
  generation();
  const struct holdings before = holdings();
  for (int i = 1; i < GENERATIONS; i++) generation();
  /* The set of queues is bounded but may still fill up. A leak would cost one for each of 72 threads. */
  CHECK(holdings().threads + holdings().descriptors < before.threads + before.descriptors + 40);
  CHECK(counter == GENERATIONS * THREADS * ROUNDS);
  for (int i = 0; i < THREADS; i++) CHECK(deferred[i] == GENERATIONS);
  CHECK(!omp_target_is_present(table, omp_get_default_device()));
}
