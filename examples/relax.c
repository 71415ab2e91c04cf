/* Smooths a signal, one offloaded sweep at a time.  As written it moves both arrays in every sweep, which is the
   commonest way to lose an offload's speed.  `doorbell run --report ./relax` says so, and `./relax fixed` follows the
   advice.

     doorbell cc --arch=gfx906,sm_80 -- gcc -O2 -g -fopenmp relax.c -o relax
     doorbell run --device=auto --report ./relax */
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { POINTS = 1 << 15, SWEEPS = 8 };
static double level[POINTS], goal[POINTS];

static void sweep(void) {
#pragma omp target teams distribute parallel for simd map(tofrom : level) map(to : goal)
  for (int i = 0; i < POINTS; i++) level[i] += (goal[i] - level[i]) / 2;
}

int main(int argc, char** argv) {
  for (int i = 0; i < POINTS; i++) goal[i] = i % 100;

  if (argc > 1 && strcmp(argv[1], "fixed") == 0) {
#pragma omp target data map(tofrom : level) map(to : goal)
    for (int step = 0; step < SWEEPS; step++) sweep();
  } else {
    for (int step = 0; step < SWEEPS; step++) sweep();
  }

  for (int i = 0; i < POINTS; i++)
    if (level[i] != goal[i] - goal[i] / (1 << SWEEPS)) return printf("wrong at point %d\n", i), 1;
  printf("%d sweeps of %d points, with %d devices to choose from\n", SWEEPS, POINTS, omp_get_num_devices());
}
