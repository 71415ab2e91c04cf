/* An index out of range in a `declare target` array leads into padding, which is a mistake for certain, or into a
   neighbour, which is worth a warning. */
/* { dg-do run } */
/* { dg-require { sim && full } } */
/* { dg-options "-g" } */
/* { dg-doorbell "--check" } */

/* { dg-case padding } */
/* { dg-exit-status 1 } */
/* { dg-output {write of 4 bytes at 0x\w+ outside a variable.*variables.c:\d+ .*just past the end of the mapping of } }
 */
/* { dg-output {'(first|second)', host [^\n]*\(236 bytes\)} } */
/* { dg-case neighbour } */
/* { dg-output {warning: the access at \S*variables.c:\d+ \S+ crosses the end of the mapping of '(third|fourth)'} } */
#include <stdint.h>

#include "check.h"

enum { N = 64 };

#pragma omp declare target
int first[N - 5] __attribute__((aligned(256)));
int second[N - 5] __attribute__((aligned(256)));
int third[N], fourth[N];
#pragma omp end declare target

int main(int argc, char** argv) {
  require_device();
  const int padding = is_case(argc, argv, "padding") ? argc - 1 : 0, neighbour = !padding;
#pragma omp target
  {
    /* The lower of each pair is the one that has the other behind it. */
    int* const padded = (uintptr_t)first < (uintptr_t)second ? first : second;
    int* const crowded = (uintptr_t)third < (uintptr_t)fourth ? third : fourth;
#pragma omp parallel for
    for (int i = 0; i < N - 5 + padding; i++) padded[i] = i;
#pragma omp parallel for
    for (int i = 0; i < N + neighbour; i++) crowded[i] = i;
  }
}
