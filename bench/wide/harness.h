/* The wide benchmark's programs each define `points`, which names what is to be timed. harness.c has `main`, and
   harness.f90 declares the same for Fortran. */
#pragma once

#include "../bench.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { KiB = 1 << 10, MiB = 1 << 20, SAMPLES = 8 };

void points(void);

/* Times one point, if it was asked for. Its name is followed by `n` unless that is 0. */
void point(const char* name, action* before, action* run, action* after, long n, long operations);
/* The same, with some microseconds of host work before each run. */
void point_after_work(const char* name, action* before, action* run, action* after, long n, long microseconds);
/* A point for each of the usual sizes between two in bytes. The actions are given the size in doubles. */
void ladder(const char* name, action* before, action* run, action* after, long least_bytes, long most_bytes);
/* A point for each size. A simulated device is spared the large one. */
void small_and_large(const char* name, action* before, action* run, action* after, long small, long large);

/* `usual`, or `small` on a simulated device. */
long scaled(long usual, long small);
/* The point that is being timed is reported as wrong, and has no time, unless every check holds. */
void check(int ok);
void check_near(double value, double expected);
/* One of SAMPLES indices below `n`, which include the first and the last. */
long sample(int which, long n);

#ifdef __cplusplus
}
#endif
