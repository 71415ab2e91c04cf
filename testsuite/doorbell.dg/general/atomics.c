/* No atomic update is lost between teams. */
/* { dg-do run } */
#include "check.h"

enum { N = 500 };

static void updates(void) {
  int narrow = 0;
  unsigned long wide = 0, bits = 0;
  float single = 0;
  double precise = 0;
#pragma omp target teams distribute parallel for map(tofrom : narrow, wide, bits, single, precise)
  for (int i = 0; i < N; i++) {
#pragma omp atomic
    narrow -= 2;
#pragma omp atomic
    wide += 1UL << 33;
#pragma omp atomic
    bits |= 1UL << i % 64;
#pragma omp atomic
    single += 0.25F;
#pragma omp atomic
    precise += i;
  }
  CHECK(narrow == -2 * N && wide == (unsigned long)N << 33 && bits == ~0UL);
  CHECK(single == N / 4.0F && precise == N * (N - 1) / 2.0);
}

static void tickets_are_unique(void) {
  int next = 0, taken[N] = {0};
#pragma omp target teams distribute parallel for map(tofrom : next, taken)
  for (int i = 0; i < N; i++) {
    int ticket;
#pragma omp atomic capture
    ticket = next++;
    taken[ticket]++;
  }
  CHECK(next == N);
  for (int i = 0; i < N; i++) CHECK(taken[i] == 1);
}

static void histogram(void) {
  enum { BINS = 97, EACH = 300 };
  int bins[BINS] = {0};
#pragma omp target teams distribute parallel for map(tofrom : bins)
  for (int i = 0; i < BINS * EACH; i++) {
#pragma omp atomic
    bins[i * 5 % BINS]++;
  }
  for (int i = 0; i < BINS; i++) CHECK(bins[i] == EACH);
}

int main(void) {
  require_device();
  updates();
  tickets_are_unique();
  histogram();
}
