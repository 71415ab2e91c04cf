/* `nowait` regions keep their dependences, on each other and on host tasks, inside a parallel region and outside. */
/* { dg-do run } */
#include "check.h"

enum { LINKS = 20, N = 50 };

/* The steps do not commute, so any other order gives another number. */
static void chain(void) {
  unsigned value = 1, expected = 1;
#pragma omp target enter data map(to : value) nowait depend(out : value)
  for (unsigned link = 0; link < LINKS; link++) {
#pragma omp target map(tofrom : value) nowait depend(inout : value)
    value = value * 3 + link;
    expected = expected * 3 + link;
  }
#pragma omp target exit data map(from : value) nowait depend(inout : value)
#pragma omp taskwait
  CHECK(value == expected);
}

static void diamond_through_the_host(void) {
  int source[N], left[N], right[N], sum[N];
#pragma omp target map(from : source) nowait depend(out : source)
  for (int i = 0; i < N; i++) source[i] = i;
#pragma omp target map(to : source) map(from : left) nowait depend(in : source) depend(out : left)
  for (int i = 0; i < N; i++) left[i] = 2 * source[i];
#pragma omp task shared(source, right) depend(in : source) depend(out : right)
  for (int i = 0; i < N; i++) right[i] = 10 * source[i];
#pragma omp target map(to : left, right) map(from : sum) depend(in : left, right)
  for (int i = 0; i < N; i++) sum[i] = left[i] + right[i];
  for (int i = 0; i < N; i++) CHECK(sum[i] == 12 * i);
}

static void taskgroup(void) {
  int results[8] = {0};
#pragma omp taskgroup
  for (int k = 0; k < 8; k++) {
#pragma omp target map(from : results[k : 1]) nowait
    results[k] = k * k;
  }
  for (int k = 0; k < 8; k++) CHECK(results[k] == k * k);
}

static void all(void) {
  chain();
  diamond_through_the_host();
  taskgroup();
}

int main(void) {
  require_device();
  all();
#pragma omp parallel num_threads(3)
#pragma omp single
  all();
}
