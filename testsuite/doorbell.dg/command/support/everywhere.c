/* Runs one loop on every device, and prints each one's sum. */
#include <omp.h>
#include <stdio.h>

#pragma omp declare target
int factor = 3;
#ifdef EXTRA_VARIABLE
int extra;
#endif
#pragma omp end declare target

static int sum_on(int device) {
  int sum = 0;
#pragma omp target teams distribute parallel for device(device) reduction(+ : sum) map(tofrom : sum)
  for (int i = 0; i < 100; i++) sum += omp_is_initial_device() ? 0 : factor * i;
#ifdef EXTRA_KERNEL
#pragma omp target map(tofrom : sum)
  sum++;
#endif
  return sum;
}

int run_everywhere(void) {
  printf("default %d", sum_on(omp_get_default_device()));
  for (int device = 0; device < omp_get_num_devices(); device++) printf(", device %d: %d", device, sum_on(device));
  printf("\n");
  return 0;
}

#ifndef LIBRARY
int main(void) { return run_everywhere(); }
#endif
