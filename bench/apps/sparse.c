/* Conjugate gradients on a 27-point Laplacian in compressed rows.  Usage: sparse [POINTS-PER-SIDE [MAX-ITERATIONS]] */
#include <math.h>

#include "app.h"

struct matrix {
  int rows;
  int *row_start, *columns;
  double* values;
};

static struct matrix laplacian(int side) {
  const int rows = side * side * side;
  struct matrix a = {rows, allocate(rows + 1, sizeof(int)), allocate(27L * rows, sizeof(int)),
                     allocate(27L * rows, sizeof(double))};
  int entries = 0;
  for (int row = 0; row < rows; row++) {
    for (int k = 0; k < 27; k++) {
      const int x = row % side + k % 3 - 1, y = row / side % side + k / 3 % 3 - 1, z = row / side / side + k / 9 - 1;
      if (x < 0 || y < 0 || z < 0 || x == side || y == side || z == side) continue;
      a.columns[entries] = (z * side + y) * side + x;
      a.values[entries++] = k == 13 ? 26 : -1;
    }
    a.row_start[row + 1] = entries;
  }
  return a;
}

static void multiply(const struct matrix* a, const double* x, double* y) {
  const int rows = a->rows, *row_start = a->row_start, *columns = a->columns;
  const double* values = a->values;
#pragma omp target teams distribute parallel for
  for (int row = 0; row < rows; row++) {
    double sum = 0;
    for (int k = row_start[row]; k < row_start[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

static double dot(int n, const double* x, const double* y) {
  double sum = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : sum) map(tofrom : sum)
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

/* y = alpha x + beta y */
static void combine(int n, double alpha, const double* x, double beta, double* y) {
#pragma omp target teams distribute parallel for simd
  for (int i = 0; i < n; i++) y[i] = alpha * x[i] + beta * y[i];
}

int main(int argc, char** argv) {
  const int side = argument(argc, argv, 1, 128), max_iterations = argument(argc, argv, 2, 1000);
  require(side <= 400, "the matrix's entries fit in an int");
  require_device();
  const struct matrix a = laplacian(side);
  const int n = a.rows, entries = a.row_start[n];
  double *x = allocate(n, sizeof *x), *r = allocate(n, sizeof *r);
  double *p = allocate(n, sizeof *p), *ap = allocate(n, sizeof *ap);
  /* The right-hand side that makes the solution all ones. */
  for (int row = 0; row < n; row++) r[row] = p[row] = 27 - (a.row_start[row + 1] - a.row_start[row]);

  const int *row_start = a.row_start, *columns = a.columns;
  const double* values = a.values;
  const double start = omp_get_wtime();
#pragma omp target data map(to : row_start[0 : n + 1], columns[0 : entries], values[0 : entries], r[0 : n], p[0 : n]) \
    map(alloc : ap[0 : n]) map(tofrom : x[0 : n])
  {
    double residual = dot(n, r, r);
    const double enough = residual * 1e-22;
    for (int iteration = 0; iteration < max_iterations && residual > enough; iteration++) {
      multiply(&a, p, ap);
      const double alpha = residual / dot(n, p, ap), previous = residual;
      combine(n, alpha, p, 1, x);
      combine(n, -alpha, ap, 1, r);
      residual = dot(n, r, r);
      combine(n, 1, r, residual / previous, p);
    }
  }
  const double seconds = omp_get_wtime() - start;

  for (int i = 0; i < n; i++) require(fabs(x[i] - 1) < 1e-6, "the solution is all ones");
  report("sparse", seconds);
}
