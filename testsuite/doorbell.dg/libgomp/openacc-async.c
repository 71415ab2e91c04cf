/* Each of OpenACC's queues is in order, copies that end on the host included, and waits join them. */
/* { dg-do run } */
/* GCC's own plugin for AMD lets GCC's copies of loop counters come late. */
/* { dg-require { gcc && !(stock && amdgcn) } } */
/* { dg-options "-fno-openmp -fopenacc" } */
#include "support/openacc-check.h"

enum { N = 5000, ROUNDS = 30 };
static int a[N], b[N], c[N];

static int all_equal(const int* values, int expected) {
  for (int i = 0; i < N; i++)
    if (values[i] != expected) return 0;
  return 1;
}

/* Each region's copy-in reads what the last one's copy-out wrote. */
static void through_the_host(void) {
  for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop num_gangs(2) copy(a) async(1)
    for (int i = 0; i < N; i++) a[i] += 1;
  }
  acc_wait(1);
  CHECK(acc_async_test(1) && all_equal(a, ROUNDS));
}

/* The same, passed between two queues. */
static void through_the_host_across_queues(void) {
  for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop num_gangs(2) copy(b) async(round % 2) wait(1 - round % 2)
    for (int i = 0; i < N; i++) b[i] = (b[i] * 3 + round) % 1001;
  }
  int expected = 0;
  for (int round = 0; round < ROUNDS; round++) expected = (expected * 3 + round) % 1001;
  acc_wait_all();
  CHECK(acc_async_test_all() && all_equal(b, expected));
}

/* Queue 4 has no work of its own, yet passes on what it waited for, the copy to the host included. */
static void fork_and_join(void) {
#pragma acc data create(a, b, c)
  {
#pragma acc parallel loop num_gangs(2) async(1)
    for (int i = 0; i < N; i++) a[i] = 3;
#pragma acc parallel loop num_gangs(2) async(2)
    for (int i = 0; i < N; i++) b[i] = 4;
#pragma acc update self(b) async(2)
#pragma acc wait(1, 2) async(4)
#pragma acc parallel loop num_gangs(2) wait(4) async(3)
    for (int i = 0; i < N; i++) c[i] = a[i] * b[i];
#pragma acc update self(c) async(3)
    while (!acc_async_test(3)) continue;
    CHECK(all_equal(b, 4) && all_equal(c, 12));
  }
}

/* The callback that frees the first mapping must come after its kernel, or the second would be given its memory. */
static void release_in_order(void) {
  for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop num_gangs(2) copyout(a) async(1)
    for (int i = 0; i < N; i++) a[i] = round;
#pragma acc parallel loop num_gangs(2) copyout(b) async(2)
    for (int i = 0; i < N; i++) b[i] = -round;
  }
#pragma acc wait
  CHECK(all_equal(a, ROUNDS - 1) && all_equal(b, 1 - ROUNDS));
}

/* GCC maps `round` both ways, and a late copy back would set the host's loop back. */
static void counter_in_data_region(void) {
  int runs[ROUNDS] = {0};
#pragma acc data copy(runs)
  {
    for (int round = 0; round < ROUNDS; round++) {
#pragma acc serial async(1)
      runs[round] += 1;
    }
#pragma acc wait
  }
  for (int round = 0; round < ROUNDS; round++) CHECK(runs[round] == 1);
}

#if __GNUC__ >= 16
static void within_the_device(void) {
  void *const first = acc_malloc(sizeof a), *const second = acc_malloc(sizeof a);
  acc_memcpy_to_device_async(first, c, sizeof c, 1);
  acc_memcpy_device_async(second, first, sizeof c, 1);
  acc_memcpy_from_device_async(a, second, sizeof a, 1);
  acc_wait(1);
  CHECK(all_equal(a, 12));
}
#endif

int main(void) {
  require_openacc_device();
  through_the_host();
  through_the_host_across_queues();
  fork_and_join();
  release_in_order();
  counter_in_data_region();
#if __GNUC__ >= 16
  within_the_device();
#endif
}
