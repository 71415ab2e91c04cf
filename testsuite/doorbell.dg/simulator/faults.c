/* A bad address or a trap stops the program, with the kernel, the address and the instruction named. */
/* { dg-do run } */
/* { dg-require { sim } } */
/* { dg-shouldfail "the device faults" } */
/* { dg-output-not "survived" } */

/* { dg-case unmapped } */
/* { dg-output {write to unmapped address 0x123400 in kernel \S*main\S*, work-group \(0, 0, 0\), wave [0-9]+, } } */
/* { dg-output {at 0x[0-9a-f]+ \(\S+\+0x[0-9a-f]+\): (flat|global)_store_} } */

/* { dg-case host-pointer } */
/* { dg-output {read from unmapped address 0x[0-9a-f]+ in kernel \S*main} } */

/* { dg-case xnack { clang && (gfx906 || gfx90a) } } */
/* { dg-set-target-env-var HSA_XNACK 1 } */
/* { dg-output {write to unmapped address 0x123400} } */

/* { dg-case trap } */
/* { dg-output {trap in kernel \S*main.*: s_trap} } */
#include <stdint.h>

#include "check.h"

int main(int argc, char** argv) {
  require_device();
  int on_stack = 1;
  const int reads = is_case(argc, argv, "host-pointer"), traps = is_case(argc, argv, "trap");
  if (is_case(argc, argv, "xnack")) {
    const uintptr_t on_host = (uintptr_t)&on_stack;
#pragma omp target
    *(int*)on_host += 1;
    CHECK(*(volatile int*)&on_stack == 2);
  }
  const uintptr_t address = reads ? (uintptr_t)&on_stack : 0x123400;
#pragma omp target
  {
    if (traps) __builtin_trap();
    if (!reads || *(volatile int*)address) *(volatile int*)address = 2;
  }
  puts("survived");
}
