/* Reductions across teams and threads, for each kind of operator and width of operand. */
/* { dg-do run } */
#include "check.h"

enum { N = 1000 };

static void arithmetic(void) {
  int count = 5;
  long squares = 0;
  float halves = 0;
  double product = 3;
#pragma omp target teams distribute parallel for reduction(+ : count, squares, halves) reduction(* : product)
  for (int i = 0; i < N; i++) {
    count++;
    squares += (long)i * i << 20;
    halves += 0.5F;
    if (i % 100 == 0) product *= 2;
  }
  CHECK(count == N + 5 && squares == (long)(N - 1) * N * (2 * N - 1) / 6 << 20);
  CHECK(halves == N / 2.0F && product == 3 * 1024);
}

static void extremes_and_bits(void) {
  double least = 1e9;
  int most = -1, all = 1;
  unsigned seen = 0;
#pragma omp target teams distribute parallel for reduction(min : least) reduction(max : most) reduction(&& : all) \
    reduction(| : seen)
  for (int i = 0; i < N; i++) {
    const int value = (i * 7 + 3) % N;
    least = value - 0.5 < least ? value - 0.5 : least;
    most = value > most ? value : most;
    all = all && value != 617;
    seen |= 1U << i % 20;
  }
  CHECK(least == -0.5 && most == N - 1 && !all && seen == 0xfffff);
}

static void array(void) {
  int histogram[4] = {0, 1, 2, 3};
#pragma omp target teams distribute parallel for num_teams(3) reduction(+ : histogram[0 : 4]) map(tofrom : histogram)
  for (int i = 0; i < N; i++) histogram[i % 4]++;
  for (int bin = 0; bin < 4; bin++) CHECK(histogram[bin] == N / 4 + bin);
}

/* Whatever a reduction keeps on the device must be fresh for the next one. */
static void repeated(void) {
  for (int round = 1; round <= 5; round++) {
    long sum = 0;
#pragma omp target teams distribute parallel for num_teams(round) reduction(+ : sum)
    for (int i = 0; i < 100; i++) sum += round;
    CHECK(sum == 100L * round);
  }
}

int main(void) {
  require_device();
  arithmetic();
  extremes_and_bits();
  array();
  repeated();
}
