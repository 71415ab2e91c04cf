/* What one OpenMP offload construct costs, in microseconds, under whichever runtime is loaded.
   Usage: overhead [CASE...].  Prints "case median_us" per line; any wrong result exits 1.
   OVERHEAD_SMALL=1 shrinks the large cases for a simulated device.  */
#include <math.h>
#include <string.h>

#include "bench.h"

enum { CHAIN = 100, THREADS = 8, BUFFERS = 10000 };
static double *a, *b, *c;
static long big = 32L << 20; /* doubles: 256 MiB */

static void fill(long n) {
  for (long i = 0; i < n; i++) a[i] = i % 7, b[i] = 2, c[i] = -1;
}
static void triad(long n) {
  double *x = a, *y = b, *z = c;
#pragma omp target teams distribute parallel for simd map(to : x[0 : n], y[0 : n]) map(from : z[0 : n])
  for (long i = 0; i < n; i++) z[i] = x[i] + 3 * y[i];
}
static void check_triad(long n) {
  for (long i = 0; i < n; i++) require(c[i] == i % 7 + 6, "triad");
}
static void enter(long n) {
  fill(n);
#pragma omp target enter data map(to : a[0 : n], b[0 : n], c[0 : n])
}
static void leave(long n) {
#pragma omp target exit data map(release : a[0 : n], b[0 : n]) map(from : c[0 : n])
}
static void leave_triad(long n) {
  leave(n);
  check_triad(n);
}

static void empty(long n) {
#pragma omp target
  {
    __asm__ volatile("");
  }
}
static void scalar(long n) {
  long x = n;
#pragma omp target map(tofrom : x)
  x += 1;
  require(x == n + 1, "scalar");
}
static void dot(long n) {
  double *x = b, sum = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : sum) map(tofrom : sum) map(to : x[0 : n])
  for (long i = 0; i < n; i++) sum += x[i] * x[i];
  require(sum == 4.0 * n, "dot");
}
static void enter_and_use(long n) {
  enter(n);
  triad(n);
}
static void update_to(long n) {
  a[n - 1] += 1;
#pragma omp target update to(a[0 : n])
}
static void leave_updated(long n) {
  double *x = a, seen = -1;
#pragma omp target map(to : x[0 : n]) map(from : seen)
  seen = x[n - 1];
  require(seen == a[n - 1], "update to");
  leave(n);
}
static void update_from(long n) {
  b[n - 1] = 0;
#pragma omp target update from(b[0 : n])
  require(b[n - 1] == 2, "update from");
}
static void alloc_free(long n) {
#pragma omp target enter data map(alloc : a[0 : n])
#pragma omp target exit data map(delete : a[0 : n])
}
static void nowait_chain(long n) {
  double* z = c;
  for (int k = 0; k < CHAIN; k++) {
#pragma omp target nowait depend(inout : z[0]) map(alloc : z[0 : 1])
    z[0] += 1;
  }
#pragma omp taskwait
}
static void leave_chain(long n) {
  leave(n);
  require(c[0] > 0 && (long)(c[0] + 1) % CHAIN == 0, "nowait chain");
}
static void threads(long n) {
#pragma omp parallel num_threads(THREADS)
  for (int k = 0; k < CHAIN; k++) scalar(k);
}
static void many_buffers(long n) {
  for (long i = 0; i < BUFFERS; i++) {
    double* p = a + 16 * i;
#pragma omp target enter data map(to : p[0 : 8])
  }
  for (long i = 0; i < BUFFERS; i++) {
    double* p = a + 16 * i;
#pragma omp target exit data map(delete : p[0 : 8])
  }
}

static void measure(const struct test* test) {
  const struct effort effort = {
      .warm_up_runs = 1, .batches = MOST_BATCHES, .batch_seconds = 0.03, .patience = INFINITY};
  printf("%-22s %12.2f\n", test->name, median_microseconds(test, effort));
  fflush(stdout);
}

int main(int argc, char** argv) {
  require_device();
  if (argc == 2 && !strcmp(argv[1], "startup")) return 0;
  if (getenv("OVERHEAD_SMALL")) big = 1L << 18;
  a = malloc(big * sizeof *a), b = malloc(big * sizeof *b), c = malloc(big * sizeof *c);
  const struct test tests[] = {
      {"empty", NULL, empty, NULL, 0, 1},
      {"scalar_tofrom", NULL, scalar, NULL, 5, 1},
      {"scalar_after_work", NULL, scalar, NULL, 5, 1, .host_work = 1e-3},
      {"resident_loop_1K", enter, triad, leave_triad, 1024, 1},
      {"resident_reduce_64K", enter, dot, leave, 65536, 1},
      {"map3_4KiB", fill, triad, check_triad, 512, 1},
      {"map3_1MiB", fill, triad, check_triad, 131072, 1},
      {"map3_256MiB", fill, triad, check_triad, big, 1},
      {"update_to_8B", enter_and_use, update_to, leave_updated, 1, 1},
      {"update_from_8B", enter_and_use, update_from, leave, 1, 1},
      {"update_to_256MiB", enter_and_use, update_to, leave_updated, big, 1},
      {"update_from_256MiB", enter_and_use, update_from, leave, big, 1},
      {"alloc_free_1MiB", NULL, alloc_free, NULL, 131072, 1},
      {"many_buffers", NULL, many_buffers, NULL, 0, BUFFERS},
      {"nowait_chain", enter, nowait_chain, leave_chain, 1, CHAIN},
      {"threads8_scalar", NULL, threads, NULL, 0, THREADS * CHAIN},
      {"resident_triad_256MiB", enter, triad, leave_triad, big, 1},
      {"resident_dot_256MiB", enter, dot, leave, big, 1},
  };
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
    int wanted = argc == 1;
    for (int k = 1; k < argc; k++) wanted |= !strcmp(argv[k], tests[i].name);
    if (wanted) measure(&tests[i]);
  }
}
