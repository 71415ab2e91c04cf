/* Each simulated GPU has memory of its own. */
/* { dg-do run } */
/* { dg-require { sim && gfx906 } } */
/* { dg-doorbell "--device=sim:gfx906,gfx906" } */
#include "check.h"

int main(void) {
  require_device();
  CHECK(omp_get_num_devices() == 2);
  int value = 0;
  for (int gpu = 0; gpu < 2; gpu++) {
#pragma omp target enter data map(to : value) device(gpu)
#pragma omp target map(alloc : value) device(gpu)
    value += 10 + gpu;
  }
  for (int gpu = 0; gpu < 2; gpu++) {
#pragma omp target exit data map(from : value) device(gpu)
    CHECK(value == 10 + gpu);
  }
}
