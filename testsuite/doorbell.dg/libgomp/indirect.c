/* Kernels call through the host's function pointers. There are enough for collisions in the device's hash table. */
/* { dg-do run } */
/* { dg-require { gcc >= 14 && !stock } } */
#include "check.h"

#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 0) EIGHT(each, 01) EIGHT(each, 02)
#define DEFINE(n) \
  int function_##n(void) { return omp_is_initial_device() ? -1 : (n); }
#define NAME(n) function_##n,

#pragma omp begin declare target indirect
ALL(DEFINE)
#pragma omp end declare target

int main(void) {
  require_device();
  int (*const functions[])(void) = {ALL(NAME)};
  int results[24];
#pragma omp target teams distribute num_teams(4) map(to : functions) map(from : results)
  for (int i = 0; i < 24; i++) results[i] = functions[i]();
  for (int i = 0; i < 24; i++) CHECK(results[i] == i);
}
