/* A program that resets the GPU as it ends, as many do with cudaDeviceReset, still exits cleanly. */
/* { dg-do run } */
/* { dg-require { nvptx && !stock } } */
/* { dg-output "^reset\n$" } */
#include <dlfcn.h>

#include "check.h"

int main(void) {
  require_device();
  int value = 1;
#pragma omp target map(tofrom : value) nowait
  value++;
#pragma omp taskwait
  int (*const reset)(int) = (int (*)(int))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDevicePrimaryCtxReset_v2");
  CHECK(value == 2 && reset(0) == 0);
  puts("reset");
}
