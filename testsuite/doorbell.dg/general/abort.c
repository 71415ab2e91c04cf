/* A region that aborts, exits or traps ends the program, and nothing after it runs. */
/* { dg-do run } */
/* { dg-output "^started\n" } */
/* { dg-output-not "survived" } */
/* { dg-shouldfail "the region ends the program" } */

/* The stock GCN plugin hangs as it exits, waiting on the queue that the trap has stopped. */
/* { dg-case trap { !(stock && gcc && amdgcn) } } */

/* Clang's devices have no abort or exit. */
/* { dg-case abort { gcc } } */

/* { dg-case exit { gcc } } */
/* GCC's PTX has no way to pass a status on. */
/* { dg-exit-status 7 { amdgcn } } */
#include "check.h"

int main(int argc, char** argv) {
  require_device();
  puts("started");
  fflush(stdout);
  if (is_case(argc, argv, "trap")) {
#pragma omp target
    __builtin_trap();
  }
#ifndef __clang__
  if (is_case(argc, argv, "abort")) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 100; i++)
      if (i == 57) abort();
  }
  if (is_case(argc, argv, "exit")) {
    /* With more threads, those that GCC leaves waiting for work time out and abort. */
#pragma omp target teams num_teams(1) thread_limit(1)
    exit(7);
  }
#endif
  puts("survived");
}
