/* Kernels of the shapes that programs have, on resident data. They read `a` and `b`, and most write `c`, whose samples
   are checked against the same arithmetic on the host. */
#include <math.h>

#include "harness.h"

enum { BINS = 256, SUMS = 8, TILE = 64 };
static double *first, *second, *result;
#define ARRAYS                          \
  const double *a = first, *b = second; \
  double* c = result

#pragma omp declare target
static inline double a_at(long i) { return (double)(i * 7 % 31); }
static inline double b_at(long i) { return (double)(1 + i % 5); }
static inline long scattered(long i, long n) { return i * 4099 & (n - 1); }
static inline double waves(double x, double y) { return exp(-x / 8) * sin(y) + log(1 + x) * cos(y); }
static inline double pull(double from, double to) { return (to - from) / sqrt(1 + (to - from) * (to - from)); }
static inline double uneven(double x) {
  double sum = 0;
  for (int k = 0; k < x; k++) sum += k * x;
  return sum;
}
__attribute__((noinline)) double polynomial(double x, double y) { return (x * y + 2) * x + y; }
#pragma omp end declare target

static void copy(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for simd
  for (long i = 0; i < n; i++) c[i] = a[i];
}
static double copied(long n, long i) { return a_at(i); }

static void triad_simd(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for simd
  for (long i = 0; i < n; i++) c[i] = a[i] + 3 * b[i];
}
static void triad(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < (int)n; i++) c[i] = a[i] + 3 * b[i];
}
static void teams_loop(long n) {
  ARRAYS;
#pragma omp target teams loop
  for (long i = 0; i < n; i++) c[i] = a[i] + 3 * b[i];
}
static void parallel_for(long n) {
  ARRAYS;
#pragma omp target parallel for
  for (long i = 0; i < n; i++) c[i] = a[i] + 3 * b[i];
}
static double triad_at(long n, long i) { return a_at(i) + 3 * b_at(i); }

/* The input has a border, which the output lacks. */
static void stencil2(long n) {
  ARRAYS;
  const long row = n + 2;
#pragma omp target teams distribute parallel for collapse(2)
  for (long y = 1; y <= n; y++)
    for (long x = 1; x <= n; x++)
      c[(y - 1) * n + x - 1] = a[y * row + x - 1] + a[y * row + x + 1] + a[(y - 1) * row + x] + a[(y + 1) * row + x];
}
static double stencil2_at(long n, long i) {
  const long row = n + 2, at = (i / n + 1) * row + i % n + 1;
  return a_at(at - 1) + a_at(at + 1) + a_at(at - row) + a_at(at + row);
}
static void stencil3(long edge) {
  ARRAYS;
  const int n = (int)edge, row = n + 2, plane = row * row;
#pragma omp target teams distribute parallel for simd collapse(3)
  for (int z = 0; z < n; z++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        const int at = (z + 1) * plane + (y + 1) * row + x + 1;
        c[(z * n + y) * n + x] = a[at - 1] + a[at + 1] + a[at - row] + a[at + row] + a[at - plane] + a[at + plane];
      }
}
static double stencil3_at(long n, long i) {
  const long row = n + 2, plane = row * row, at = (i / n / n + 1) * plane + (i / n % n + 1) * row + i % n + 1;
  return a_at(at - 1) + a_at(at + 1) + a_at(at - row) + a_at(at + row) + a_at(at - plane) + a_at(at + plane);
}

static void matmul(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for collapse(2)
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      double sum = 0;
      for (long k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
static double matmul_at(long n, long i) {
  double sum = 0;
  for (long k = 0; k < n; k++) sum += a_at(i / n * n + k) * b_at(k * n + i % n);
  return sum;
}
static void matvec(long n) {
  ARRAYS;
#pragma omp target teams distribute
  for (long i = 0; i < n; i++) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long k = 0; k < n; k++) sum += a[i * n + k] * b[k];
    c[i] = sum;
  }
}
static double matvec_at(long n, long i) {
  double sum = 0;
  for (long k = 0; k < n; k++) sum += a_at(i * n + k) * b_at(k);
  return sum;
}
static void transpose(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for collapse(2)
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) c[i * n + j] = a[j * n + i];
}
/* Rows go to teams and columns to threads. */
static void nested_transpose(long n) {
  ARRAYS;
#pragma omp target teams distribute
  for (long i = 0; i < n; i++) {
#pragma omp parallel for simd
    for (long j = 0; j < n; j++) c[i * n + j] = a[j * n + i];
  }
}
static double transposed(long n, long i) { return a_at(i % n * n + i / n); }

static void nbody(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; i++) {
    double force = 0;
    for (long j = 0; j < n; j++) force += b[j] * pull(a[i], a[j]);
    c[i] = force;
  }
}
static double force_at(long n, long i) {
  double force = 0;
  for (long j = 0; j < n; j++) force += b_at(j) * pull(a_at(i), a_at(j));
  return force;
}
static void math(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; i++) c[i] = waves(a[i], b[i]);
}
static double waves_at(long n, long i) { return waves(a_at(i), b_at(i)); }
static void dynamic(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for schedule(dynamic, 4)
  for (long i = 0; i < n; i++) c[i] = uneven(a[i]);
}
static double uneven_at(long n, long i) { return uneven(a_at(i)); }
static void call(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; i++) c[i] = polynomial(a[i], b[i]);
}
static double polynomial_at(long n, long i) { return polynomial(a_at(i), b_at(i)); }
static void gather(long n) {
  ARRAYS;
#pragma omp target teams distribute parallel for simd
  for (long i = 0; i < n; i++) c[i] = a[scattered(i, n)];
}
static double gathered(long n, long i) { return a_at(scattered(i, n)); }

/* The first loop's barrier lets each thread read what another wrote. */
static void scratch(long n) {
  ARRAYS;
#pragma omp target teams distribute
  for (long tile = 0; tile < n; tile += TILE) {
    double shared[TILE];
#pragma omp parallel
    {
#pragma omp for
      for (int k = 0; k < TILE; k++) shared[k] = a[tile + k];
#pragma omp for nowait
      for (int k = 0; k < TILE; k++) c[tile + k] = shared[TILE - 1 - k];
    }
  }
}
static double reversed(long n, long i) { return a_at(i ^ (TILE - 1)); }

/* Reductions leave their answer on the host. */

static double answer[BINS];
static void dot(long n) {
  ARRAYS;
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (long i = 0; i < n; i++) sum += a[i] * b[i];
  answer[0] = sum;
}
static void dot_simd(long n) {
  ARRAYS;
  double sum = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : sum)
  for (long i = 0; i < n; i++) sum += a[i] * b[i];
  answer[0] = sum;
}
static void check_dot(long n) {
  const long period = 31L * 5;
  double sum = 0;
  for (long i = 0; i < period; i++) sum += a_at(i) * b_at(i) * (double)(long)((n - i + period - 1) / period);
  check(answer[0] == sum);
}
static void min_max(long n) {
  ARRAYS;
  double low = INFINITY, high = -INFINITY;
#pragma omp target teams distribute parallel for reduction(min : low) reduction(max : high)
  for (long i = 0; i < n; i++) low = fmin(low, a[i] - b[i]), high = fmax(high, a[i] - b[i]);
  answer[0] = low, answer[1] = high;
}
static void check_min_max(long n) { check(answer[0] == -5 && answer[1] == 29); }
static void section_sums(long n) {
  ARRAYS;
  double sums[SUMS] = {0};
#pragma omp target teams distribute parallel for reduction(+ : sums[0 : SUMS])
  for (long i = 0; i < n; i++) sums[i % SUMS] += b[i] > 0;
  for (int k = 0; k < SUMS; k++) answer[k] = sums[k];
}
static void check_section_sums(long n) {
  for (int k = 0; k < SUMS; k++) check(answer[k] * SUMS == (double)n);
}
static void histogram(long n) {
  int bins[BINS] = {0};
#pragma omp target teams distribute parallel for map(tofrom : bins)
  for (long i = 0; i < n; i++) {
#pragma omp atomic update
    bins[scattered(i, BINS)]++;
  }
  for (int k = 0; k < BINS; k++) answer[k] = bins[k];
}
static void check_histogram(long n) {
  for (int k = 0; k < BINS; k++) check(answer[k] * BINS == (double)n);
}

static const struct shape {
  const char* name;
  action* run;
  double (*expected)(long n, long i);
  int dimensions; /* of the output */
  long small, large;
} shapes[] = {
    {"copy_simd", copy, copied, 1, 4096, 16L * MiB},
    {"triad_simd", triad_simd, triad_at, 1, 4096, 16L * MiB},
    {"triad", triad, triad_at, 1, 4096, 16L * MiB},
    {"teams_loop", teams_loop, triad_at, 1, 4096, 16L * MiB},
    {"parallel_for", parallel_for, triad_at, 1, 256, 65536},
    {"stencil2", stencil2, stencil2_at, 2, 60, 4000},
    {"stencil3", stencil3, stencil3_at, 3, 14, 250},
    {"matmul", matmul, matmul_at, 2, 24, 512},
    {"matvec", matvec, matvec_at, 1, 64, 4096},
    {"transpose", transpose, transposed, 2, 64, 4096},
    {"nested_transpose", nested_transpose, transposed, 2, 64, 4096},
    {"nbody", nbody, force_at, 1, 128, 8192},
    {"math", math, waves_at, 1, 1024, 2L * MiB},
    {"dynamic", dynamic, uneven_at, 1, 1024, 32768}, /* Under LLVM's runtime, a long one exhausts CUDA's heap. */
    {"call", call, polynomial_at, 1, 4096, 4L * MiB},
    {"gather", gather, gathered, 1, 4096, 16L * MiB},
    {"scratch", scratch, reversed, 1, 1024, MiB},
};
static const struct shape* shape;

static long output_sample(int which, long n) { return sample(which, lround(pow((double)n, shape->dimensions))); }
static void erase_output(long n) {
  for (int k = 0; k < SAMPLES; k++) {
    double* element = result + output_sample(k, n);
    *element = NAN;
#pragma omp target update to(element[0 : 1])
  }
}
static void check_output(long n) {
  for (int k = 0; k < SAMPLES; k++) {
    double* element = result + output_sample(k, n);
#pragma omp target update from(element[0 : 1])
    check_near(*element, shape->expected(n, element - result));
  }
}

void points(void) {
  const long n = scaled(16L * MiB, 4096);
  double *a = malloc(3 * n * sizeof *a), *b = a + n;
  require(a != NULL, "there is enough memory");
  first = a, second = b, result = b + n;
#pragma omp target enter data map(alloc : a[0 : 3 * n])
#pragma omp target teams distribute parallel for simd
  for (long i = 0; i < n; i++) a[i] = a_at(i), b[i] = b_at(i);

  for (shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes; shape++)
    small_and_large(shape->name, erase_output, shape->run, check_output, shape->small, shape->large);
  small_and_large("dot", NULL, dot, check_dot, 4096, 16L * MiB);
  small_and_large("dot_simd", NULL, dot_simd, check_dot, 4096, 16L * MiB);
  small_and_large("min_max", NULL, min_max, check_min_max, 1024, 16L * MiB);
  small_and_large("histogram", NULL, histogram, check_histogram, 4096, 4L * MiB);
  small_and_large("section_sums", NULL, section_sums, check_section_sums, 1024, 4L * MiB);
#pragma omp target exit data map(delete : a[0 : 3 * n])
}
