/* A critical section admits one thread. */
/* { dg-do run } */
/* Clang 19 cannot link this for NVIDIA: its own device runtime lacks the lock's functions there. */
/* { dg-require { !(clang == 19 && nvptx) } } */
#include "check.h"

int main(void) {
  require_device();
  int total = 0;
#pragma omp target parallel for num_threads(4) map(tofrom : total)
  for (int i = 0; i < 40; i++) {
#pragma omp critical
    total += i;
  }
  CHECK(total == 780);
}
