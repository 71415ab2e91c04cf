/* Steady-state regions for amd-counts, which has Callgrind count what `measured` costs the host.
   Usage: amd-launch REGIONS */
#include <omp.h>
#include <stdlib.h>
#include <valgrind/callgrind.h>

enum { WARM_UP = 3, WORDS = 512 };

static void require(int condition) {
  if (!condition) abort();
}

__attribute__((noipa)) static void case_empty(void) {
#pragma omp target
  __asm__ volatile("");
}

__attribute__((noipa)) static void case_scalar_tofrom(void) {
  long x = 1;
#pragma omp target map(tofrom : x)
  x += 1;
  require(x == 2);
}

__attribute__((noipa)) static void case_map3_4KiB(void) {
  static double x[WORDS], y[WORDS], z[WORDS];
  x[WORDS - 1] += 1;
#pragma omp target teams distribute parallel for simd map(to : x, y) map(from : z) num_teams(2) thread_limit(2)
  for (int i = 0; i < WORDS; i++) z[i] = x[i] + 3 * y[i];
  require(z[WORDS - 1] == x[WORDS - 1]);
}

__attribute__((noipa)) static void run_cases(int regions) {
  for (int i = 0; i < regions; i++) case_empty();
  for (int i = 0; i < regions; i++) case_scalar_tofrom();
  for (int i = 0; i < regions; i++) case_map3_4KiB();
}

int main(int argc, char** argv) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  require(argc == 2 && !on_host);

  for (int round = 0; round < 2; round++) run_cases(WARM_UP);
  CALLGRIND_START_INSTRUMENTATION;
  run_cases(atoi(argv[1]));
  CALLGRIND_STOP_INSTRUMENTATION;
}
