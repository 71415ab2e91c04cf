/* Most of GCC's tests pass on the host too, so no result counts unless this one passes. */
/* { dg-do run } */
#include <omp.h>

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
