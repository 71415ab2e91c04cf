/* Reductions and atomic updates keep their meaning once they are the device's own atomic operations. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
/* { dg-doorbell "--log=info" { !stock } } */
/* { dg-output {several_reductions[^ ]* uses Doorbell's device runtime, with a team in every lane} { !stock } } */
/* { dg-options "-foffload-options=nvptx-none=-latomic" } */
#include <complex.h>
#include <float.h>

#include "check.h"

enum { N = 1000003, BINS = 7 };

static void several_reductions(void) {
  double sum = 1, low = 1e9, high = -1e9;
  float halves = 0;
  long count = 0;
  int least = 5;
  unsigned bits = 0, common = ~0U, parity = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, halves, count) reduction(min : low, least) \
    reduction(max : high) reduction(| : bits) reduction(& : common) reduction(^ : parity)
  for (int i = 0; i < N; i++) {
    sum += i;
    halves += 0.5F;
    count += i % 3 == 0;
    low = i - 7.0 < low ? i - 7.0 : low;
    high = -1.0 - i > high ? -1.0 - i : high;
    least = -i < least ? -i : least;
    bits |= 1U << i % 20;
    common &= i | 0x100000;
    parity ^= i;
  }
  unsigned expected_parity = 0;
  for (int i = 0; i < N; i++) expected_parity ^= i;
  CHECK(sum == 1 + (double)N * (N - 1) / 2 && halves == N / 2.0F && count == (N + 2) / 3);
  CHECK(low == -7 && high == -1 && least == 1 - N);
  CHECK(bits == 0xfffff && common == 0x100000 && parity == expected_parity);
}

static void single_reductions(int n) {
  double sum = 0, high = -DBL_MAX, product = 1;
  int all = 1;
#pragma omp target teams distribute parallel for simd reduction(+ : sum)
  for (int i = 0; i < n; i++) sum -= i;
#pragma omp target teams distribute parallel for reduction(max : high)
  for (int i = 0; i < n; i++) high = -2.0 - i > high ? -2.0 - i : high;
#pragma omp target teams distribute parallel for reduction(* : product)
  for (int i = 0; i < n; i++) product *= i < 40 ? 2 : 1;
#pragma omp target teams distribute parallel for reduction(&& : all)
  for (int i = 0; i < n; i++) all = all && i != n - 2;
  CHECK(sum == -(double)n * (n - 1) / 2 && high == -2 && product == 0x1p40 && !all);
}

static void updates_inside_loops(void) {
  double bins[BINS] = {0};
  float falling = 0, tiny = 0;
  long tickets = 0, ticket_sum = 0;
#pragma omp target teams distribute parallel for map(tofrom : bins, falling, tiny)
  for (int i = 0; i < 70000; i++) {
#pragma omp atomic
    bins[i % BINS] += 0.25 * (i % BINS);
#pragma omp atomic
    falling -= 2;
    if (i < 100) {
#pragma omp atomic
      tiny += FLT_TRUE_MIN;
    }
  }
#pragma omp target teams distribute parallel for simd map(tofrom : bins)
  for (int i = 0; i < 70000; i++) {
#pragma omp atomic
    bins[i % BINS] += 1;
  }
#pragma omp target teams distribute parallel for map(tofrom : tickets) reduction(+ : ticket_sum)
  for (int i = 0; i < 70000; i++) {
    long ticket;
#pragma omp atomic capture
    ticket = tickets++;
    ticket_sum += ticket;
  }
  for (int i = 0; i < BINS; i++) CHECK(bins[i] == 2500 * i + 10000);
  CHECK(falling == -140000 && tiny == 100 * FLT_TRUE_MIN && ticket_sum == 70000L * 69999 / 2);
}

/* GCC's code for this does not record that it is inside `simd`. */
static void updates_in_some_lanes(int n) {
  unsigned count = 0;
  double sum = 0;
#pragma omp target simd map(tofrom : count, sum)
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    count++;
#pragma omp atomic
    sum += 2;
  }
  CHECK(count == (unsigned)n && sum == 2 * n);
}

static void wider_than_a_word(void) {
  double complex total = 0;
  int counts[BINS * 9] = {0};
#pragma omp target teams distribute parallel for reduction(+ : total) num_teams(20)
  for (int i = 0; i < 5000; i++) total += 1 + 2 * I;
#pragma omp target teams distribute parallel for reduction(+ : counts) num_teams(20)
  for (int i = 0; i < BINS * 900; i++) counts[i % (BINS * 9)]++;
  CHECK(total == 5000 + 10000 * I);
  for (int i = 0; i < BINS * 9; i++) CHECK(counts[i] == 100);
}

static void array_sections(int bins) {
  long counts[BINS * 9] = {0};
  double highest[BINS] = {0};
#pragma omp target teams distribute parallel for reduction(+ : counts) reduction(max : highest)
  for (int i = 0; i < N; i++) {
    counts[i % (BINS * 9)]++;
    highest[i % BINS] = i > highest[i % BINS] ? i : highest[i % BINS];
  }
  long* const some = counts;
#pragma omp target teams distribute parallel for reduction(+ : some[0 : bins])
  for (int i = 0; i < 1000 * bins; i++) some[i % bins]++;
  for (int i = 0; i < BINS * 9; i++) CHECK(counts[i] == (N - 1 - i) / (BINS * 9) + 1 + (i < bins ? 1000 : 0));
  for (int i = N - BINS; i < N; i++) CHECK(highest[i % BINS] == i);
}

static void updates_of_private_variables(int n) {
  long total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 0; i < n; i++) {
    int own[4] = {0}, before;
    double half[2] = {0};
#pragma omp atomic
    own[i % 4] += 3;
#pragma omp atomic capture
    before = own[i % 4]++;
#pragma omp atomic
    half[i % 2] += 0.5;
    total += before + own[i % 4] + (int)(2 * half[i % 2]);
  }
  CHECK(total == 8L * n);
}

static void locks_exclude(void) {
  long plain = 0, named = 0;
#pragma omp target teams distribute parallel for map(tofrom : plain, named)
  for (int i = 0; i < 5000; i++) {
#pragma omp critical
    plain = plain * 3 % 1000003 + 1;
#pragma omp critical(own)
    named += i;
  }
  long expected = 0;
  for (int i = 0; i < 5000; i++) expected = expected * 3 % 1000003 + 1;
  CHECK(plain == expected && named == 5000L * 4999 / 2);
}

int main(void) {
  require_device();
  several_reductions();
  single_reductions(41);
  single_reductions(N);
  updates_inside_loops();
  updates_in_some_lanes(1);
  updates_in_some_lanes(45);
  wider_than_a_word();
  array_sections(5);
  updates_of_private_variables(100003);
  locks_exclude();
}
