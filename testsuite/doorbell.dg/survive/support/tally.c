#include <omp.h>

#pragma omp declare target
static int tally = 10;
#pragma omp end declare target

/* Returns 0 on the host. */
int next_tally(void) {
  int result;
#pragma omp target map(from : result)
  {
#pragma omp atomic capture
    result = ++tally;
    if (omp_is_initial_device()) result = 0;
  }
  return result;
}

__attribute__((constructor)) static void begin(void) { next_tally(); }
