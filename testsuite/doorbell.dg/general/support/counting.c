#include <omp.h>

#pragma omp declare target
static int calls;
#pragma omp end declare target

/* Returns how often it has run on the device, or -1 on the host. */
int count_on_device(void) {
  int count = -1;
#pragma omp target map(tofrom : count)
  if (!omp_is_initial_device()) count = ++calls;
  return count;
}
