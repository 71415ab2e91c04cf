#include <omp.h>

/* Wrong unless every barrier reaches the runtime that made the team. */
static int count_arrivals(void) {
  int arrived = 0, complete = 0;
#pragma omp parallel num_threads(4) reduction(+ : complete)
  for (int round = 1; round <= 50; round++) {
#pragma omp atomic
    arrived++;
#pragma omp barrier
    complete += arrived == 4 * round;
#pragma omp barrier
  }
  return complete == 4 * 50;
}

/* The loader holds its lock meanwhile. */
static int worked_in_constructor;
__attribute__((constructor)) static void begin(void) { worked_in_constructor = count_arrivals(); }

int barriers_work(void) { return worked_in_constructor && count_arrivals(); }
