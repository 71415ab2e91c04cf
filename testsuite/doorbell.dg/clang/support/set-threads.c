#include <omp.h>

void set_threads_on_device(int count) {
#pragma omp target
  omp_set_num_threads(count);
}
