#include <omp.h>

/* Returns whether it ran on a device. */
int double_on_device(int* value) {
  int on_host = 1;
#pragma omp target map(tofrom : value[0 : 1]) map(from : on_host)
  {
    value[0] *= 2;
    on_host = omp_is_initial_device();
  }
  return !on_host;
}
