/* Races that hide behind an atomic, a scheduler or a store that might be atomic. */
/* { dg-do run } */
/* { dg-require { sim && !stock } } */
/* { dg-options "-g" } */
/* { dg-doorbell "--check" } */
/* { dg-exit-status 1 } */

/* { dg-case two-stores } */
/* { dg-output {data race: write of 4 bytes.*races.c:\d+ \(\S*two_stores.*wrote it} } */
/* { dg-case no-barrier } */
/* { dg-output {data race: [\w ]+ of 4 bytes.*races.c:\d+ \(\S*no_barrier} } */
/* { dg-case one-wave } */
/* { dg-output {data race: [\w ]+ of 4 bytes.*races.c:\d+ \(\S*one_wave} } */
/* { dg-case dynamic } */
/* { dg-output {data race: \w+ of 4 bytes.*races.c:\d+ \(\S*dynamic} } */
/* { dg-case single } */
/* { dg-output {data race: [\w ]+ of 4 bytes.*races.c:\d+ \(\S*single} } */
/* { dg-case counter } */
/* { dg-output {data race: [\w ]+ of 4 bytes.*races.c:\d+ \(\S*counter} } */
/* { dg-case late-start { gcc || gfx942 || gfx1200 || gfx1201 } } */
/* { dg-output {data race: [\w ]+ of 4 bytes.*races.c:\d+ \(\S*late_start} } */
/* { dg-case histogram { clang || optimized } } */
/* { dg-output {data race: write of 4 bytes.*races.c:\d+ \(\S*histogram} } */
/* { dg-output {.*lanes \d+ and \d+ of a simd loop update it at once} { gcc } } */
#include "check.h"

enum { N = 256 };

static void two_stores(int* a) {
#pragma omp target parallel for map(tofrom : a[0 : N])
  for (int i = 0; i < N; i++) a[i % 7] = -i;
}

static void no_barrier(int* a, int scale) {
#pragma omp target parallel map(tofrom : a[0 : N], scale) num_threads(N)
  {
    if (omp_get_thread_num() == 0) scale = a[0] + 5;
#pragma omp for
    for (int i = 1; i < N; i++) a[i] *= scale;
  }
}

static void one_wave(int* a, int threads) {
#pragma omp target teams num_teams(1) thread_limit(threads) map(tofrom : a[0 : N])
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < 16; i++) a[i] = -i;
#pragma omp for
    for (int i = 0; i < 16; i++) a[16 + i] = a[15 - i];
  }
}

static void dynamic(int* a) {
#pragma omp target parallel for schedule(dynamic) map(tofrom : a[0 : N])
  for (int i = 0; i < N - 50; i++) a[i + 50] = a[i] + 1;
}

static void single(int* a, int scale) {
#pragma omp target parallel map(tofrom : a[0 : N], scale) num_threads(N)
  {
#pragma omp single nowait
    scale = a[0] + 5;
#pragma omp for
    for (int i = 1; i < N; i++) a[i] *= scale;
  }
}

static void counter(int* a, int count) {
#pragma omp target parallel for map(tofrom : a[0 : N], count)
  for (int i = 0; i < N - 64; i++) {
#pragma omp atomic
    count++;
    a[i + 64] = a[i] + 1;
  }
}

static void late_start(int count) {
#pragma omp target parallel map(tofrom : count) num_threads(N)
  {
    if (omp_get_thread_num() == 0) count = 0;
#pragma omp atomic
    count++;
  }
}

static void histogram(const int* restrict keys, int* restrict bins, int n) {
#ifdef __clang__ /* Its lanes are threads. */
#pragma omp target parallel for simd map(to : keys[0 : N]) map(tofrom : bins[0 : N])
#else
#pragma omp target simd map(to : keys[0 : N]) map(tofrom : bins[0 : N])
#endif
  for (int i = 0; i < n; i++) bins[keys[i]]++;
}

int main(int argc, char** argv) {
  require_device();
  int a[N], bins[N] = {0};
  for (int i = 0; i < N; i++) a[i] = i % 8;
  if (is_case(argc, argv, "two-stores")) two_stores(a);
  if (is_case(argc, argv, "no-barrier")) no_barrier(a, 1);
  if (is_case(argc, argv, "one-wave")) one_wave(a, 8 * argc);
  if (is_case(argc, argv, "dynamic")) dynamic(a);
  if (is_case(argc, argv, "single")) single(a, 1);
  if (is_case(argc, argv, "counter")) counter(a, 0);
  if (is_case(argc, argv, "late-start")) late_start(5);
  if (is_case(argc, argv, "histogram")) histogram(a, bins, N * argc / 2);
}
