/* A program, a library that it links and one that it loads all offload, in any order, and share their mappings. */
/* { dg-do run } */
/* The stock GCN plugin keeps one image per device. */
/* { dg-require { !(stock && gcc && amdgcn) } } */
/* { dg-shared-library support/doubling.c } */
/* { dg-loadable-library support/counting.c } */
/* { dg-case keep } */
/* LLVM 21's own runtime crashes here. */
/* { dg-case unload { !(stock && clang >= 21) } } */
#include <dlfcn.h>

#include "check.h"

int double_on_device(int* value);

int main(int argc, char** argv) {
  require_device();
  int value = 3;
#pragma omp target data map(tofrom : value)
  {
    CHECK(double_on_device(&value));
#pragma omp target map(tofrom : value)
    value += 1;
    CHECK(double_on_device(&value) && value == 3);
  }
  CHECK(value == 14);

  void* library = dlopen("libcounting.so", RTLD_NOW);
  CHECK(library);
  int (*count_on_device)(void) = (int (*)(void))dlsym(library, "count_on_device");
  CHECK(count_on_device() == 1 && double_on_device(&value) && count_on_device() == 2 && value == 28);
  if (is_case(argc, argv, "unload")) CHECK(dlclose(library) == 0);
  CHECK(double_on_device(&value) && value == 56);
}
