/* Under `requires unified_shared_memory` a region uses the host's storage, unless a clause says `close`. */
/* { dg-do run } */
/* { dg-require { clang && host } } */
#pragma omp requires unified_shared_memory

#include "check.h"

int global = 5;
#pragma omp declare target to(global)

int main(void) {
  require_device();
  int shared = 1, close = 1;
  int* unmapped = &shared;
  global = 6;
#pragma omp target map(to : shared) map(close, to : close)
  {
    shared += global;
    *unmapped += 1;
    close = 2;
  }
  CHECK(shared == 8 && close == 1);
}
