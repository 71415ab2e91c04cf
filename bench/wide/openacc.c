/* OpenACC from C: data clauses, updates, routines, queues and kernels. */
#include <openacc.h>

#include "harness.h"

enum { REPEATS = 20, QUEUES = 4 };
static double *host, rounds;

static void clear(long n) {
  host = calloc(n, sizeof *host);
  require(host != NULL, "there is enough memory");
  for (long i = 0; i < n; i += 512) ((volatile double*)host)[i] = 0;
  rounds = 0;
}
static void drop(long n) {
  check(host[n - 1] == rounds);
  free(host);
}
static void enter(long n) {
  clear(n);
  acc_copyin(host, n * sizeof *host);
}
static void leave(long n) {
  host[n - 1] = -1;
  acc_copyout(host, n * sizeof *host);
  drop(n);
}

static void scalar(long n) {
  long x = n;
#pragma acc serial copy(x)
  x += 1;
  check(x == n + 1);
}
static void increment(double* x, long n, int queue) {
#pragma acc parallel loop copy(x[0 : n]) async(queue)
  for (long i = 0; i < n; i++) x[i] += 1;
}
static void loop(long n) {
  increment(host, n, acc_async_sync);
  rounds++;
}
static void kernels_loop(long n) {
  double* x = host;
#pragma acc kernels loop independent present(x[0 : n])
  for (long i = 0; i < n; i++) x[i] += 1;
  rounds++;
}
static void update_device(long n) {
  host[n - 1] = ++rounds;
#pragma acc update device(host[0 : n])
}
static void update_self(long n) {
  host[n - 1] = -1;
#pragma acc update self(host[0 : n])
  check(host[n - 1] == 0);
}
static void create_delete(long n) {
  check(acc_create(host, n * sizeof *host) != NULL);
  acc_delete(host, n * sizeof *host);
}

static void async_chain(long n) {
  for (int k = 0; k < REPEATS; k++) increment(host, n, 1);
#pragma acc wait(1)
  rounds += REPEATS;
}
static void async_across_queues(long n) {
  for (int k = 0; k < REPEATS; k++) {
    acc_wait_async((k + 1) % 2, k % 2);
    increment(host, n, k % 2);
  }
#pragma acc wait
  rounds += REPEATS;
}
static void async_copy(long n) {
  for (int queue = 0; queue < QUEUES; queue++) increment(host + queue * (n / QUEUES), n / QUEUES, queue);
#pragma acc wait
  rounds++;
}
static void async_pipeline(long n) {
  const long part = n / QUEUES;
  for (int queue = 0; queue < QUEUES; queue++) {
    double* x = host + queue * part;
#pragma acc update device(x[0 : part]) async(queue)
    increment(x, part, queue);
#pragma acc update self(x[0 : part]) async(queue)
  }
#pragma acc wait
  check(host[n - 1] == ++rounds);
}

static void enter_ones(long n) {
  enter(n);
  loop(n);
}
static void sum(long n) {
  double *x = host, total = 0;
#pragma acc parallel loop reduction(+ : total) present(x[0 : n])
  for (long i = 0; i < n; i++) total += x[i];
  check(total == (double)n);
}
static void enter_square(long edge) { enter(edge * edge); }
static void leave_square(long edge) { leave(edge * edge); }
static void collapse(long n) {
  double* x = host;
#pragma acc parallel loop collapse(2) present(x[0 : n * n])
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) x[i * n + j] += 1;
  rounds++;
}
/* Each row's last element counts the rounds, and the others stay 0. */
static void gang_vector(long n) {
  double* x = host;
#pragma acc parallel loop gang present(x[0 : n * n])
  for (long i = 0; i < n; i++) {
    double row = 0;
#pragma acc loop vector reduction(+ : row)
    for (long j = 0; j < n; j++) row += x[i * n + j];
    x[i * n + n - 1] = row + 1;
  }
  rounds++;
}

void points(void) {
  point("scalar", NULL, scalar, NULL, 0, 1);
  point_after_work("scalar", NULL, scalar, NULL, 0, 1000);
  ladder("copy_loop", clear, loop, drop, 128, 32L * MiB);
  ladder("update_device", enter, update_device, leave, 8, 32L * MiB);
  ladder("update_self", enter, update_self, leave, 8, 32L * MiB);
  ladder("create_delete", clear, create_delete, drop, 20L * KiB, 3L * MiB);
  small_and_large("parallel_loop", enter, loop, leave, 1024, 4L * MiB);
  small_and_large("kernels_loop", enter, kernels_loop, leave, 1024, 65536); /* GCC runs it in one thread. */
  small_and_large("reduction", enter_ones, sum, leave, 1024, 4L * MiB);
  small_and_large("collapse", enter_square, collapse, leave_square, 32, 2048);
  small_and_large("gang_vector", enter_square, gang_vector, leave_square, 32, 2048);
  point("async_chain", enter, async_chain, leave, 1024, REPEATS);
  point("async_across_queues", enter, async_across_queues, leave, 1024, REPEATS);
  ladder("async_copy", clear, async_copy, drop, 2L * KiB, 32L * MiB);
  ladder("async_pipeline", enter, async_pipeline, leave, 2L * KiB, 32L * MiB);
}
