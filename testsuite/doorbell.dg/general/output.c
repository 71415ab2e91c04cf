/* A region's output is formatted on the device, and is out by the time that the region ends. */
/* { dg-do run } */
/* Debian has no C library for Clang's AMD targets. */
/* { dg-require { !(clang && amdgcn) } } */
/* { dg-output "^before\ndevice: 42 2.50 text\nbetween\n(line \[0-3\]\n){4}after\n$" } */
#include "check.h"

int main(void) {
  require_device();
  setvbuf(stdout, NULL, _IOLBF, 0);
  const int answer = 42;
  puts("before");
#pragma omp target
  printf("device: %d %.2f %s\n", answer, 2.5, "text");
  puts("between");
#pragma omp target teams distribute num_teams(1)
  for (int i = 0; i < 4; i++) printf("line %d\n", i);
  puts("after");
}
