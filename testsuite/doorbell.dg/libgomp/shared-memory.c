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

/* What `omp_target_alloc` gives is then the host's too. */
static void use_routines(void) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  int five = 5, result = 0;
  int* const pair = omp_target_alloc(2 * sizeof(int), device);
  pair[0] = 2;
  CHECK(omp_target_memcpy(pair, &five, sizeof five, sizeof(int), 0, device, host) == 0);
#pragma omp target is_device_ptr(pair)
  pair[0] *= pair[1];
  CHECK(omp_target_memcpy(&result, pair, sizeof result, 0, 0, host, device) == 0);
  CHECK(pair[0] == 10 && result == 10);
  omp_target_free(pair, device);
}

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
  use_routines();
  puts("shared");
}
