/* Needs what no simulated GPU has. */
#include <omp.h>
#include <stdio.h>

#pragma omp requires unified_shared_memory

int main(void) {
  int sum = 0;
#pragma omp target map(tofrom : sum)
  sum = !omp_is_initial_device();
  printf("default %d\n", sum);
}
