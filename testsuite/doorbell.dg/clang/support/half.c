/* One half of a program, built once by each compiler. */
#include "check.h"

#ifdef __clang__
#define NAME(x) clang_##x
#else
#define NAME(x) gcc_##x
#endif

int NAME(devices)(void) { return omp_get_num_devices(); }

int NAME(has)(long* x) { return omp_target_is_present(x, 0); }

void NAME(enter)(long* x) {
#pragma omp target enter data map(to : x[0 : 1])
}

void NAME(exit)(long* x) {
#pragma omp target exit data map(from : x[0 : 1])
}

/* Left running: the other half waits for it. */
void NAME(append)(long* x, int digit) {
#pragma omp target nowait depend(inout : x[0]) map(x[0 : 1])
  *x = omp_is_initial_device() ? -1 : *x * 10 + digit;
}

void NAME(append_on_host)(long* x, int digit) {
#pragma omp task depend(inout : x[0])
  *x = *x * 10 + digit;
}

void NAME(wait)(void) {
#pragma omp taskwait
}

void NAME(in_team)(void (*body)(void)) {
#pragma omp parallel num_threads(2)
#pragma omp single
  body();
}
