/* Host threads offload at once, from the first region on, with data of their own and data that they share. */
/* { dg-do run } */
/* { dg-options "-pthread" } */
#include <pthread.h>

#include "check.h"

enum { THREADS = 4, ROUNDS = 10, N = 64 };
static int table[N];
static pthread_barrier_t start;

static void* work(void* argument) {
  const long me = (long)argument;
  pthread_barrier_wait(&start);
  require_device();
  for (int round = 0; round < ROUNDS; round++) {
    long own[N];
#pragma omp target map(to : table) map(from : own)
    for (int i = 0; i < N; i++) own[i] = table[i] + 1000 * me + round;
    for (int i = 0; i < N; i++) CHECK(own[i] == 2L * i + 1000 * me + round);
  }
  return NULL;
}

int main(void) {
  for (int i = 0; i < N; i++) table[i] = 2 * i;
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, (void*)i) == 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

  int total = 0;
#pragma omp target data map(tofrom : total)
#pragma omp parallel for num_threads(THREADS)
  for (int i = 0; i < THREADS * ROUNDS; i++) {
#pragma omp target map(tofrom : total)
#pragma omp atomic
    total += i;
  }
  CHECK(total == THREADS * ROUNDS * (THREADS * ROUNDS - 1) / 2);
}
