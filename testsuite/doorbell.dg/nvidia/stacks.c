/* A stack is as large as its kernel needs. Where that cannot be known, overflow is reported with the way out. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx && !stock } } */
/* { dg-case bounded } */
/* { dg-case raised } */
/* { dg-set-target-env-var DOORBELL_STACK_SIZE 1M } */
/* { dg-case overflow } */
/* { dg-shouldfail "the array does not fit" } */
/* { dg-output {stack overflow in kernel varying.*DOORBELL_STACK_SIZE} } */
#include "check.h"

#pragma omp declare target
__attribute__((noinline)) static long fill_and_sum(volatile int* values, int count, int seed) {
  long sum = 0;
  for (int i = 0; i < count; i++) values[i] = seed;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}
#pragma omp end declare target

static long fixed(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 64; i++) {
    int values[50000];
    sum += fill_and_sum(values, 50000, i);
  }
  return sum;
}

static long varying(int count) {
  long sum = 0;
#pragma omp target parallel for reduction(+ : sum)
  for (int i = 0; i < 16; i++) {
    int values[count];
    sum += fill_and_sum(values, count, i);
  }
  return sum;
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "bounded"))
    CHECK(fixed() == 50000L * 64 * 63 / 2 && varying(1000) == 1000L * 120);
  else
    CHECK(varying(50000) == 50000L * 120);
}
