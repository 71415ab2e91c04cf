/* Under `requires unified_shared_memory` a region uses the host's storage, unless a clause says `close`. */
/* { dg-do run } */
/* { dg-require { clang } } */
/* { dg-case pageable { host } } */
/* A device that cannot reach pageable memory is used all the same. */
/* { dg-case managed } */
/* { dg-output "doorbell: .*only managed and pinned memory" { gfx906 && !stock } } */
#pragma omp requires unified_shared_memory

#include "check.h"

int global = 5;
#pragma omp declare target to(global)

void* llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_shared(void* memory, int device);

static void managed_memory(void) {
  int* value = llvm_omp_target_alloc_shared(sizeof *value, omp_get_default_device());
  *value = 5;
#pragma omp target
  *value += !omp_is_initial_device();
  CHECK(*value == 6);
  llvm_omp_target_free_shared(value, omp_get_default_device());
}

int main(int argc, char** argv) {
  if (is_case(argc, argv, "managed")) {
    managed_memory();
    return 0;
  }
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
