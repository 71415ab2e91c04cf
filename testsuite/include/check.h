/* What every C and C++ test uses. */
#pragma once

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For host code. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

static inline void check_failed(const char* condition, const char* file, int line) {
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  exit(1);
}

/* run-case takes this status for a failure even where the test expects to fail. */
enum { RAN_ON_HOST = 77 };

/* Call it first: a program that falls back to the host would pass most checks. */
static inline void require_device(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  if (on_host) exit(RAN_ON_HOST);
}

/* Whether this run is the test's `dg-case` of that name. */
static inline int is_case(int argc, char** argv, const char* name) { return argc > 1 && strcmp(argv[1], name) == 0; }
