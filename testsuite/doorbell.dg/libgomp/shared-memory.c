/* `requires unified_shared_memory` is accepted only where kernels really reach the host's memory. */
/* { dg-do run } */
/* { dg-require { gcc >= 13 && !stock } } */
/* { dg-set-target-env-var OMP_TARGET_OFFLOAD default } */
/* { dg-case real { gpu } } */
/* { dg-case without-xnack { sim } } */
/* { dg-set-target-env-var HSA_XNACK 0 } */
/* From GCC 17 it is libgomp that refuses. */
/* { dg-output "doorbell: .*requires unified_shared_memory.*" { libgomp < 17 } } */
/* { dg-output "refused" } */
/* { dg-case with-xnack { sim && gfx90a && libgomp >= 15 } } */
/* { dg-set-target-env-var HSA_XNACK 1 } */
/* { dg-output "^shared" } */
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
