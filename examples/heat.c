/* Heat spreading along a rod, checked against the exact answer.

     doorbell cc --arch=gfx906,sm_80 -- gcc -O2 -fopenmp heat.c -lm -o heat
     doorbell run --device=auto ./heat */
#include <math.h>
#include <omp.h>
#include <stdio.h>

enum { POINTS = 1024, STEPS = 100, WAVES = 16 };
static const double rate = 0.25;

static void step(const double* now, double* next) {
#pragma omp target teams distribute parallel for simd
  for (int i = 1; i < POINTS - 1; i++) next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

int main(void) {
  static double rod[POINTS], spare[POINTS];
  const double angle = WAVES * M_PI / (POINTS - 1);
  for (int i = 1; i < POINTS - 1; i++) rod[i] = sin(angle * i);

  int on_host = 1;
#pragma omp target data map(tofrom : rod) map(to : spare)
  {
    for (int done = 0; done < STEPS; done += 2) {
      step(rod, spare);
      step(spare, rod);
    }
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
  }

  /* A sine wave keeps its shape, and shrinks by the same factor at each step. */
  const double left = pow(1 - 2 * rate * (1 - cos(angle)), STEPS);
  double error = 0;
  for (int i = 0; i < POINTS; i++) error += fabs(rod[i] - left * sin(angle * i));

  const int right = error < 1e-9;
  printf("heat: %d steps on the %s leave %.1f%% of the wave, which is %s\n", STEPS, on_host ? "host" : "device",
         100 * left, right ? "right" : "WRONG");
  return on_host || !right;
}
