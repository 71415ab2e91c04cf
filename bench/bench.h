/* What every benchmark shares: checks, and the timing of one case. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _OPENACC
#include <openacc.h>
#else
#include <omp.h>
#endif

static inline void require(int ok, const char* what) {
  if (ok) return;
  fprintf(stderr, "check failed: %s\n", what);
  exit(1);
}

static inline void require_device(void) {
  int on_host = 1;
#ifdef _OPENACC
#pragma acc serial copyout(on_host)
  on_host = acc_on_device(acc_device_host);
#else
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
#endif
  require(!on_host, "the region ran on a device");
}

static inline double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

typedef void action(long n); /* NOLINT(modernize-use-using): C reads this too. */

struct test {
  const char* name;
  action *before, *run, *after; /* Only `run` is timed, and the others may be null. */
  long n, operations;           /* The time of a run is divided by its operations. */
  double host_work;             /* Seconds of computing before each run, which are not counted. */
};

enum { MOST_BATCHES = 7 };
struct effort {
  int warm_up_runs, batches;
  double batch_seconds;
  double patience; /* No batch starts after this many seconds. */
};

static inline int ascending(const void* x, const void* y) {
  return (*(const double*)x > *(const double*)y) - (*(const double*)x < *(const double*)y);
}

static inline double seconds_per_run(const struct test* test, double batch_seconds) {
  const double start = seconds_now();
  double now = start, counted = 0;
  long runs = 0;
  do {
    const double work_ends = now + test->host_work;
    while (now < work_ends) now = seconds_now();
    counted -= now;
    test->run(test->n);
    counted += now = seconds_now();
    runs++;
  } while (now - start < batch_seconds);
  return counted / (double)runs;
}

/* The median batch's microseconds per operation. */
static inline double median_microseconds(const struct test* test, struct effort effort) {
  if (test->before) test->before(test->n);
  for (int run = 0; run < effort.warm_up_runs; run++) test->run(test->n);
  double seconds[MOST_BATCHES];
  int batches = 0;
  const double start = seconds_now();
  do seconds[batches++] = seconds_per_run(test, effort.batch_seconds);
  while (batches < effort.batches && seconds_now() - start < effort.patience);
  if (test->after) test->after(test->n);
  qsort(seconds, batches, sizeof *seconds, ascending);
  return seconds[(batches - 1) / 2] * 1e6 / (double)test->operations;
}
