/* Heat conduction on a square plate, with a look at the total heat now and then.  Usage: stencil [SIDE [STEPS]] */
#include <math.h>

#include "app.h"

static const double rate = 0.2;

static void step(int n, const double* now, double* next) {
#pragma omp target teams distribute parallel for simd collapse(2)
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      const int at = y * n + x;
      next[at] = now[at] + rate * (now[at - 1] + now[at + 1] + now[at - n] + now[at + n] - 4 * now[at]);
    }
}

static double total_heat(int n, const double* now) {
  double sum = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum) map(tofrom : sum)
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) sum += now[y * n + x];
  return sum;
}

int main(int argc, char** argv) {
  const int n = argument(argc, argv, 1, 4096), steps = argument(argc, argv, 2, 1500);
  require(n >= 3 && n <= 40000, "the side is between 3 and 40000");
  require_device();
  const int cells = n * n;
  double *now = allocate(cells, sizeof *now), *next = allocate(cells, sizeof *next), *mode = allocate(n, sizeof *mode);
  /* One sine mode keeps its shape, and shrinks by a known factor at each step. */
  const double angle = M_PI / (n - 1), decay = 1 - 4 * rate * (1 - cos(angle));
  for (int i = 1; i < n - 1; i++) mode[i] = sin(angle * i);
  for (int at = 0; at < cells; at++) now[at] = mode[at / n] * mode[at % n], next[at] = 0;

  const double start = omp_get_wtime();
#pragma omp target enter data map(to : now[0 : cells], next[0 : cells])
  double heat = INFINITY;
  for (int done = 0; done < steps; done++) {
    step(n, now, next);
    double* const swapped = now;
    now = next, next = swapped;
    if (done % 50 == 0) {
      const double before = heat;
      heat = total_heat(n, now);
      require(heat > 0 && heat < before, "the plate cools");
    }
  }
#pragma omp target exit data map(from : now[0 : cells]) map(release : next[0 : cells])
  const double seconds = omp_get_wtime() - start;

  const double left = pow(decay, steps);
  for (int at = 0; at < cells; at++)
    require(fabs(now[at] - left * mode[at / n] * mode[at % n]) < 1e-10, "the temperatures are the exact ones");
  report("stencil", seconds);
}
