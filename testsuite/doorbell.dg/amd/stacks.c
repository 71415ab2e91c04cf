/* GCC's code never checks its stack. Each kernel gets as much as its frames need, and where that has no bound, an
   overflow is reported with the way out. */
/* { dg-do run } */
/* { dg-require { gcc && amdgcn && !stock } } */
/* { dg-case bounded } */
/* { dg-doorbell "--log=info" } */
/* { dg-output {^(?=.*fixed\S* needs 12\d{5} bytes)(?=.*varying\S* needs at least )(?=.*require_device\S* needs \d{1,3}
 * bytes)} } */
/* { dg-case raised } */
/* { dg-set-target-env-var GCN_STACK_SIZE 256K } */
/* GCC 12's stacks are in memory that only the hardware can address. */
/* { dg-case overflow { gcc >= 13 } } */
/* { dg-shouldfail "the array does not fit" } */
/* { dg-output {kernel varying\S* faulted on [^\n]*: stack overflow; GCN_STACK_SIZE} } */
#include "check.h"

#pragma omp declare target
__attribute__((noinline)) static long fill_and_sum(volatile int* values, int count, int step, int seed) {
  long sum = 0;
  for (int i = 0; i < count; i += step) values[i] = seed;
  for (int i = 0; i < count; i += step) sum += values[i];
  return sum;
}

__attribute__((noinline)) static long with_inner_array(int seed) {
  int values[100000];
  return fill_and_sum(values, 100000, 1000, seed);
}
#pragma omp end declare target

static long fixed(void) {
  long sum = 0;
#pragma omp target parallel for reduction(+ : sum) num_threads(4)
  for (int i = 0; i < 4; i++) {
    int values[200000];
    sum += fill_and_sum(values, 200000, 1000, i) + with_inner_array(i);
  }
  return sum;
}

static long varying(int count) {
  long sum = 0;
#pragma omp target map(tofrom : sum)
  {
    int values[count];
    sum = fill_and_sum(values, count, 10, 3);
  }
  return sum;
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "bounded"))
    CHECK(fixed() == 300 * 6 && varying(500 * argc) == 300);
  else
    CHECK(varying(5000 * argc) == 3000);
}
