/* The device's math library, which leans on the instructions for range reduction, roots and exponents, agrees with the
   host's over a wide range. */
/* { dg-do run } */
/* { dg-require { sim } } */
#include <float.h>
#include <math.h>

#include "check.h"

enum { COUNT = 192 };

/* clang-format off */
#define EVERY_FUNCTION(X)                                                                                         \
  X(sin, x) X(cos, x) X(tan, x) X(asin, x) X(acos, x) X(atan, x) X(atan2, x, y) X(sinh, x) X(cosh, x) X(tanh, x)  \
  X(asinh, x) X(acosh, x) X(atanh, x) X(exp, x) X(exp2, x) X(expm1, x) X(log, x) X(log2, x) X(log10, x)           \
  X(log1p, x) X(pow, x, y) X(sqrt, x) X(cbrt, x) X(hypot, x, y) X(erf, x) X(erfc, x) X(fmod, x, y)                \
  X(remainder, x, y) X(ceil, x) X(round, x) X(rint, x) X(fmin, x, y) X(fmax, x, y) X(fdim, x, y)                  \
  X(copysign, x, y) X(nextafter, x, y) X(ldexp, x, (int)y) X(logb, x)
/* clang-format on */

#define NAME(function, ...) #function,
#define IN_DOUBLE(function, ...) *result++ = function(__VA_ARGS__);
#define IN_FLOAT(function, ...) *result++ = function##f(__VA_ARGS__);

static const char* const names[] = {EVERY_FUNCTION(NAME)};
enum { FUNCTIONS = sizeof names / sizeof *names };

#pragma omp declare target
static void in_double(double x, double y, double* result) { EVERY_FUNCTION(IN_DOUBLE) }
static void in_float(float x, float y, double* result) { EVERY_FUNCTION(IN_FLOAT) }
#pragma omp end declare target

static int agrees(double found, double expected, double epsilon, double least) {
  return isnan(expected) ? isnan(found)
                         : found == expected || fabs(found - expected) <= 16 * epsilon * fabs(expected) + least;
}

int main(void) {
  require_device();
  static double x[COUNT], y[COUNT], found[COUNT][2][FUNCTIONS];
  srand48(1);
  for (int i = 0; i < COUNT; i++) {
    x[i] = ldexp(2 * drand48() - 1, (int)(i % 4 ? 8 * drand48() - 2 : 200 * drand48() - 100));
    y[i] = i % 3 ? 20 * drand48() - 10 : i % 7 + 1;
  }
#pragma omp target teams distribute parallel for map(to : x, y) map(from : found)
  for (int i = 0; i < COUNT; i++) {
    in_double(x[i], y[i], found[i][0]);
    in_float((float)x[i], (float)y[i], found[i][1]);
  }

  int mismatches = 0;
  for (int i = 0; i < COUNT; i++) {
    double expected[2][FUNCTIONS];
    in_double(x[i], y[i], expected[0]);
    in_float((float)x[i], (float)y[i], expected[1]);
    for (int single = 0; single < 2; single++)
      for (int f = 0; f < FUNCTIONS; f++) {
        const double value = found[i][single][f];
        if (agrees(value, expected[single][f], single ? FLT_EPSILON : DBL_EPSILON, single ? FLT_MIN : DBL_MIN))
          continue;
        printf("%s%s(%a, %a) is %a, not %a\n", names[f], single ? "f" : "", x[i], y[i], value, expected[single][f]);
        mismatches++;
      }
  }
  CHECK(mismatches == 0);
}
