/* A plasma oscillation by particle-in-cell: the device moves the particles and deposits their charge, and the host
   solves for the field in between.  Usage: particles [CELLS [STEPS]] */
#include <math.h>

#include "app.h"

enum { PER_CELL = 256 };
/* Lengths are in cells, and times in inverse plasma frequencies. */
static const double dt = 0.02;

static void deposit(int count, const double* position, int cells, double* density) {
  for (int cell = 0; cell < cells; cell++) density[cell] = 0;
#pragma omp target teams distribute parallel for map(tofrom : density[0 : cells])
  for (int i = 0; i < count; i++) {
    const int left = (int)position[i], right = left + 1 == cells ? 0 : left + 1;
    const double share = position[i] - left;
#pragma omp atomic
    density[left] += (1 - share) / PER_CELL;
#pragma omp atomic
    density[right] += share / PER_CELL;
  }
}

/* Gauss's law against a fixed neutralising background, with no mean field. */
static void solve(int cells, const double* density, double* field) {
  double enclosed = 0, mean = 0;
  for (int cell = 0; cell < cells; cell++) {
    field[cell] = enclosed + (density[cell] - 1) / 2;
    enclosed += density[cell] - 1;
    mean += field[cell] / cells;
  }
  require(fabs(enclosed) < 1e-6, "no charge is lost");
  for (int cell = 0; cell < cells; cell++) field[cell] -= mean;
}

static void push(int count, double* position, double* velocity, int cells, const double* field, double kick) {
#pragma omp target teams distribute parallel for simd map(to : field[0 : cells])
  for (int i = 0; i < count; i++) {
    const int left = (int)position[i], right = left + 1 == cells ? 0 : left + 1;
    const double share = position[i] - left;
    velocity[i] += kick * ((1 - share) * field[left] + share * field[right]);
    double moved = position[i] + dt * velocity[i];
    if (moved < 0) moved += cells;
    if (moved >= cells) moved -= cells;
    position[i] = moved;
  }
}

/* Neighbours in memory are far apart in space, as they are after a plasma has mixed. */
static double rest_position(int i, int count) { return ((double)(i * 1000003L % count) + 0.5) / PER_CELL; }

int main(int argc, char** argv) {
  const int cells = argument(argc, argv, 1, 16384), steps = argument(argc, argv, 2, 600);
  require(cells >= 16 && cells <= 1000000, "there are between 16 and a million cells");
  require_device();
  const int count = cells * PER_CELL;
  const double wavenumber = 2 * M_PI / cells, amplitude = 0.05 / wavenumber;
  double *position = allocate(count, sizeof *position), *velocity = allocate(count, sizeof *velocity);
  double *density = allocate(cells, sizeof *density), *field = allocate(cells, sizeof *field);
  for (int i = 0; i < count; i++) {
    const double rest = rest_position(i, count);
    position[i] = rest + amplitude * sin(wavenumber * rest);
    velocity[i] = 0;
  }

  const double start = omp_get_wtime();
#pragma omp target data map(tofrom : position[0 : count]) map(to : velocity[0 : count])
  for (int done = 0; done < steps; done++) {
    deposit(count, position, cells, density);
    solve(cells, density, field);
    push(count, position, velocity, cells, field, done == 0 ? dt / 2 : dt);
  }
  const double seconds = omp_get_wtime() - start;

  /* In a cold plasma each particle is a harmonic oscillator. */
  for (int i = 0; i < count; i += 17) {
    const double rest = rest_position(i, count), exact = rest + amplitude * sin(wavenumber * rest) * cos(steps * dt);
    require(fabs(remainder(position[i] - exact, cells)) < 0.03 * amplitude, "the particles oscillate");
  }
  report("particles", seconds);
}
