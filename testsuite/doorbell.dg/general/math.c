/* The device's libm and its division agree with the host's. */
/* { dg-do run } */
/* Clang 19 finds ROCm's libm for the older targets only. */
/* { dg-require { !(clang == 19 && amdgcn) || gfx900 || gfx906 || gfx908 || gfx90a || gfx1030 } } */
#include <math.h>

#include "check.h"

enum { INPUTS = 12, DOUBLES = 9, FLOATS = 5, INTEGERS = 4 };

struct results {
  double doubles[DOUBLES];
  float floats[FLOATS];
  long integers[INTEGERS];
};

#pragma omp declare target
static struct results compute(double x, long n) {
  const float f = (float)x;
  return (struct results){
      {sqrt(x), 1 / x, sin(x), cos(x), exp(-x), log(x), pow(x, 1.5), atan2(x, 3), floor(x)},
      {sqrtf(f), 1 / f, sinf(f), expf(-f), logf(f)},
      {n * 987654321 / (n + 3), -n * 123456789 % (n + 7), (int)n / 3, (long)(x * 1e6)},
  };
}
#pragma omp end declare target

int main(void) {
  require_device();
  struct results device[INPUTS];
  double inputs[INPUTS];
  for (int i = 0; i < INPUTS; i++) inputs[i] = 0.1 + i * i * 0.37;

#pragma omp target teams distribute parallel for map(to : inputs) map(from : device)
  for (int i = 0; i < INPUTS; i++) device[i] = compute(inputs[i], 1000L * i + 1);

  for (int i = 0; i < INPUTS; i++) {
    const struct results host = compute(inputs[i], 1000L * i + 1);
    for (int k = 0; k < DOUBLES; k++)
      CHECK(fabs(device[i].doubles[k] - host.doubles[k]) <= 1e-13 * fabs(host.doubles[k]));
    for (int k = 0; k < FLOATS; k++)
      CHECK(fabsf(device[i].floats[k] - host.floats[k]) <= 1e-5F * fabsf(host.floats[k]));
    for (int k = 0; k < INTEGERS; k++) CHECK(device[i].integers[k] == host.integers[k]);
  }
}
