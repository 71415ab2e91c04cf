/* `requires unified_shared_memory` is accepted only where kernels really reach the host's memory. */
/* { dg-do run } */
/* { dg-require { gcc >= 13 && !stock } } */
/* { dg-set-target-env-var OMP_TARGET_OFFLOAD default } */
/* From GCC 17 it is libgomp that refuses. */
/* { dg-output "^doorbell: .*requires unified_shared_memory.*refused|^shared" { libgomp < 17 } } */
#pragma omp requires unified_shared_memory

#include "check.h"

int main(void) {
  if (omp_get_num_devices() == 0) {
    puts("refused");
    return 0;
  }
  require_device();
  int** const outer = malloc(sizeof *outer);
  *outer = calloc(1, sizeof **outer);
#pragma omp target
  **outer = 7;
  CHECK(**outer == 7);
  puts("shared");
}
