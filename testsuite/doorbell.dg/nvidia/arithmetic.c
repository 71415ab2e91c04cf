/* The operations that are replaced when an image is loaded give the host's results: bit for bit, or for the elementary
   functions to within a unit in the last place. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
#include <float.h>
#include <math.h>
#include <stdint.h>

#include "check.h"

enum { N = 400000 };
static uint64_t left[N], right[N], results[N][4];
static double rounded[N][6];

static uint64_t next_random(void) {
  static uint64_t state = 1;
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return state;
}

/* Of every width, and often next to a power of two. */
static uint64_t operand(void) {
  const uint64_t value = (next_random() % 4 == 0 ? UINT64_MAX : next_random()) >> next_random() % 64;
  return (next_random() % 4 == 0 ? -value : value) + next_random() % 3;
}

#pragma omp declare target
static void compute(uint64_t a, uint64_t b, uint64_t* whole, double* real) {
  const double x = (double)(int64_t)a / 8, y = b % 5 == 0 ? NAN : (double)(b % 1000) + 0.25;
  whole[0] = a / b, whole[1] = a % b, whole[2] = (int64_t)a / (int64_t)b, whole[3] = (int64_t)a % (int64_t)b;
  real[0] = floor(x), real[1] = ceil(x), real[2] = rint(x), real[3] = fmax(x, y), real[4] = fmin(y, x);
  real[5] = sqrt(fabs(x));
}
#pragma omp end declare target

static void elementary_functions(void) {
  enum { COUNT = 50000 };
  static double wide[COUNT][5];
  static float in[COUNT], narrow[COUNT][5];
  for (int i = 0; i < COUNT; i++) in[i] = ldexp(1 + next_random() % 1000003, i % 100 == 0 ? 60 : -14 - i % 9);
#pragma omp target teams distribute parallel for map(to : in) map(from : wide, narrow)
  for (int i = 0; i < COUNT; i++) {
    const float x = in[i];
    const double y = x;
    wide[i][0] = exp(-y), wide[i][1] = log(y), wide[i][2] = pow(y, 1.25), wide[i][3] = sin(y), wide[i][4] = cos(y);
    narrow[i][0] = expf(-x), narrow[i][1] = logf(x), narrow[i][2] = powf(x, 1.25F);
    narrow[i][3] = sinf(x), narrow[i][4] = cosf(x);
  }
  for (int i = 0; i < COUNT; i++) {
    const long double x = in[i], exact[] = {expl(-x), logl(x), powl(x, 1.25), sinl(x), cosl(x)};
    for (int k = 0; k < 5; k++) {
      CHECK(fabsl(wide[i][k] - exact[k]) <= fabsl(exact[k]) * DBL_EPSILON);
      CHECK(fabsl(narrow[i][k] - exact[k]) <= fabsl(exact[k]) * FLT_EPSILON);
    }
  }
}

int main(void) {
  require_device();
  elementary_functions();
  for (int i = 0; i < N; i++) {
    do right[i] = operand();
    while (right[i] == 0 || right[i] == UINT64_MAX);
    left[i] = i % 3 == 0 ? operand() / right[i] * right[i] - i % 2 : operand();
  }
#pragma omp target teams distribute parallel for map(to : left, right) map(from : results, rounded)
  for (int i = 0; i < N; i++) compute(left[i], right[i], results[i], rounded[i]);
  for (int i = 0; i < N; i++) {
    uint64_t whole[4];
    double real[6];
    compute(left[i], right[i], whole, real);
    CHECK(memcmp(whole, results[i], sizeof whole) == 0);
    for (int k = 0; k < 6; k++) CHECK(real[k] == rounded[i][k]);
  }
}
