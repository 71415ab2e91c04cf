/* A program whose host code is built with AddressSanitizer offloads as any other. */
/* { dg-do run } */
/* A bundle has no sanitizer's library. */
/* { dg-require { gcc && sim && !stock } } */
/* { dg-options "-fsanitize=address" } */
/* ROCr has small leaks of its own. */
/* { dg-set-target-env-var ASAN_OPTIONS detect_leaks=0 } */
#include "check.h"

static const char before[] = "a constant, and then the sanitizer's gap";

int main(void) {
  require_device();
  char copy[sizeof before];
#pragma omp target map(to : before) map(from : copy)
  for (size_t i = 0; i < sizeof before; i++) copy[i] = before[i];
  CHECK(strcmp(copy, before) == 0);
}
