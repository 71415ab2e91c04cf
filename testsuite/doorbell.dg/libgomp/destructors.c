/* An image's constructors run on the device before its first region, and its destructors at exit. */
/* { dg-do run } */
/* Before GCC 15 the compiler does not pass them on to the device. */
/* { dg-require { gcc >= 15 } } */
/* { dg-output "^in main\n.*destroyed 6 on the device" } */
#include "check.h"

#pragma omp declare target
static int state;

__attribute__((constructor)) static void construct(void) { state = 5; }

__attribute__((destructor)) static void destroy(void) {
  if (!omp_is_initial_device()) printf("destroyed %d on the device\n", state);
}
#pragma omp end declare target

int main(void) {
  require_device();
  state = 0;
#pragma omp target
  state += 1;
  puts("in main");
}
