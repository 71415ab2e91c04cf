/* The operations that are replaced when an image is loaded give the host's results, bit for bit. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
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

int main(void) {
  require_device();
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
