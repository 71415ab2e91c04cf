/* Loops that use every lane, with trip counts that leave some lanes idle. */
/* { dg-do run } */
#include "check.h"

enum { N = 777 };

#pragma omp declare target
static float blend(float x, float y) { return x > y ? x - y : 2 * y; }
#pragma omp end declare target

int main(void) {
  require_device();
  static float x[N], y[N], z[N];
  static int order[N];
  for (int i = 0; i < N; i++) x[i] = i % 13, y[i] = i % 7, order[i] = i * 5 % N;

#pragma omp target teams distribute parallel for simd map(to : x, y, order) map(from : z)
  for (int i = 0; i < N; i++) z[i] = blend(x[order[i]], y[i]);
  for (int i = 0; i < N; i++) CHECK(z[i] == blend(x[order[i]], y[i]));

  double dot = 0, expected = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : dot) map(to : x, y) map(tofrom : dot)
  for (int i = 0; i < N; i++) dot += x[i] * y[i];
  for (int i = 0; i < N; i++) expected += x[i] * y[i];
  CHECK(dot == expected);

  int last = 0;
#pragma omp target map(tofrom : last, order)
#pragma omp simd lastprivate(last)
  for (int i = 0; i < 100; i++) {
    last = 3 * i;
    order[i] = last;
  }
  CHECK(last == 297 && order[50] == 150);

  int sums[6];
#pragma omp target teams distribute parallel for map(from : sums)
  for (int row = 0; row < 6; row++) {
    int sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < 30 * row; i++) sum += i;
    sums[row] = sum;
  }
  for (int row = 0; row < 6; row++) CHECK(sums[row] == 15 * row * (30 * row - 1));
}
