/* Bitcode is compiled at the device's first use, and its constructors, variables and reductions work as usual. */
/* { dg-do run } */
/* A bundle carries no libLLVM, and Debian's build of LLVM's own runtime cannot do this for AMD. */
/* { dg-require { clang && sim && !stock } } */
/* { dg-options "-fopenmp-target-jit" } */
#include "check.h"

#pragma omp begin declare target
static volatile int seed = 3;
struct Scale {
  int factor = seed * 2;
} scale;
#pragma omp end declare target

int main() {
  require_device();
  int sum = 0;
  scale.factor = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 600; i++) sum += scale.factor * i;
  CHECK(sum == 6 * 600 * 599 / 2);
}
