#include <omp.h>

int on_device(void) {
  int result = 0;
#pragma omp target map(from : result)
  result = !omp_is_initial_device();
  return result;
}
