/* waves.f90 in C, loop for loop, so that Clang can be compared.  Usage: waves [SIDE [STEPS]] */
#include <math.h>

#include "app.h"

static const double courant = 0.5;

#define AT(i, j) ((j) * (n + 2) + (i))

static void wrap_columns(int n, double* field) {
#pragma omp target teams distribute parallel for
  for (int j = 1; j <= n; j++) {
    field[AT(0, j)] = field[AT(n, j)];
    field[AT(n + 1, j)] = field[AT(1, j)];
  }
}

static void wrap_rows(int n, double* field) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i <= n; i++) {
    field[AT(i, 0)] = field[AT(i, n)];
    field[AT(i, n + 1)] = field[AT(i, 1)];
  }
}

static void step(int n, double* h, double* u, double* v) {
  wrap_columns(n, h);
  wrap_rows(n, h);
#pragma omp target teams distribute parallel for collapse(2)
  for (int j = 1; j <= n; j++)
    for (int i = 1; i <= n; i++) u[AT(i, j)] -= courant * (h[AT(i + 1, j)] - h[AT(i, j)]);
#pragma omp target teams distribute parallel for collapse(2)
  for (int j = 1; j <= n; j++)
    for (int i = 1; i <= n; i++) v[AT(i, j)] -= courant * (h[AT(i, j + 1)] - h[AT(i, j)]);
  wrap_columns(n, u);
  wrap_rows(n, v);
#pragma omp target teams distribute parallel for simd collapse(2)
  for (int j = 1; j <= n; j++)
    for (int i = 1; i <= n; i++)
      h[AT(i, j)] -= courant * (u[AT(i, j)] - u[AT(i - 1, j)] + v[AT(i, j)] - v[AT(i, j - 1)]);
}

static double highest(int n, const double* h) {
  double peak = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : peak) map(tofrom : peak)
  for (int j = 1; j <= n; j++)
    for (int i = 1; i <= n; i++) peak = h[AT(i, j)] > peak ? h[AT(i, j)] : peak;
  return peak;
}

int main(int argc, char** argv) {
  const int n = argument(argc, argv, 1, 512), steps = argument(argc, argv, 2, 450);
  require(n <= 40000, "the side is at most 40000");
  require_device();
  const int cells = (n + 2) * (n + 2);
  double *h = allocate(cells, sizeof *h), *u = allocate(cells, sizeof *u), *v = allocate(cells, sizeof *v);
  const double angle = 2 * M_PI / n;
  for (int j = 1; j <= n; j++)
    for (int i = 1; i <= n; i++) h[AT(i, j)] = cos(angle * i) * cos(angle * j);

  const double start = omp_get_wtime();
#pragma omp target data map(tofrom : h[0 : cells]) map(to : u[0 : cells], v[0 : cells])
  for (int done = 1; done <= steps; done++) {
    step(n, h, u, v);
    if (done % 10 == 0) require(highest(n, h) <= 2, "the scheme is stable");
  }
  const double seconds = omp_get_wtime() - start;

  const double phase = acos(1 - 2 * courant * courant * (1 - cos(angle)));
  const double height = cos((steps + 0.5) * phase) / cos(phase / 2);
  for (int j = 1; j <= n; j++)
    for (int i = 1; i <= n; i++)
      require(fabs(h[AT(i, j)] - height * cos(angle * i) * cos(angle * j)) < 1e-8, "the heights are the exact ones");
  report("waves", seconds);
}
