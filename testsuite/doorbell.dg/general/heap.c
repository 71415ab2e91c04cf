/* Memory from the device's malloc outlives its region, and each thread's block is its own. */
/* { dg-do run } */
/* Debian has no C library for Clang's AMD targets. */
/* { dg-require { !(clang && amdgcn) } } */
#include <stdint.h>

#include "check.h"

enum { BLOCKS = 16, LENGTH = 20 };

int main(void) {
  require_device();
  uintptr_t blocks[BLOCKS];
  int sums[BLOCKS];
#pragma omp target teams distribute parallel for num_teams(2) map(from : blocks)
  for (int b = 0; b < BLOCKS; b++) {
    int* block = malloc(LENGTH * sizeof *block);
    for (int i = 0; i < LENGTH; i++) block[i] = b;
    blocks[b] = (uintptr_t)block;
  }
#pragma omp target map(to : blocks) map(from : sums)
  for (int b = 0; b < BLOCKS; b++) {
    int* block = (int*)blocks[b];
    sums[b] = 0;
    for (int i = 0; i < LENGTH; i++) sums[b] += block[i];
    free(block);
  }
  for (int b = 0; b < BLOCKS; b++) CHECK(sums[b] == LENGTH * b);
}
