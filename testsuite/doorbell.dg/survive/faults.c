/* Each way for a kernel to die ends the program, with what the kernel had printed, then its name and the cause. */
/* { dg-do run } */
/* { dg-require { !stock && !host } } */
/* { dg-options "-DLINES=1100" { sim } } */
/* { dg-shouldfail "the kernel dies" } */
/* { dg-timeout 30 } */
/* { dg-output-not "survived" } */
/* Debian has no C library for Clang's AMD targets. */
/* { dg-output "last words 42\n" { !(clang && amdgcn) } } */
/* { dg-case address } */
/* { dg-output {.*doorbell: (?=[^\n]*kernel \S*bad_address)[^\n]*(memory access fault at 0x123000|illegal memory
 * access)} } */
/* { dg-case deferred } */
/* { dg-output {.*doorbell: (?=[^\n]*kernel \S*bad_address)[^\n]*(memory access fault at 0x123000|illegal memory
 * access)} } */
/* { dg-case trap } */
/* { dg-output {.*doorbell: (?=[^\n]*kernel \S*trap)[^\n]*(trapped|called abort|illegal instruction|launch failure)} }
 */
/* { dg-case flood { !(clang && amdgcn) } } */
/* { dg-output {.*doorbell: (?=[^\n]*kernel \S*flood)} } */
/* { dg-case assertion } */
/* { dg-output {.*doorbell: (?=[^\n]*kernel \S*failed_assertion)[^\n]*(trapped|called abort|assert)} } */
/* { dg-case recursion } */
/* { dg-output {.*doorbell: (?=[^\n]*kernel \S*endless_recursion)[^\n]*stack overflow[^\n]*_STACK_SIZE} } */
#include <stdint.h>

#include "check.h"

#ifndef LINES
#define LINES 20000
#endif

/* No device library here has the function that the host's `assert` calls. This is what each would come down to. */
#if defined(__NVPTX__)
void __assertfail(const char* condition, const char* file, unsigned line, const char* function, size_t char_bytes);
#define assert(condition) ((condition) ? (void)0 : __assertfail(#condition, __FILE__, __LINE__, __func__, 1))
#elif defined(__AMDGPU__)
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#else
#define assert(condition) ((condition) ? (void)0 : abort())
#endif

#pragma omp declare target
static void say(int number) {
#if !(defined(__clang__) && defined(__AMDGPU__))
  printf("last words %d\n", number);
#endif
}

__attribute__((noinline)) static int descend(volatile int* above, int depth) {
  volatile int frame[64];
  for (int i = 0; i < 64; i++) frame[i] = *above + i;
  return depth == 0 ? 0 : descend(frame, depth - 1) + frame[depth % 64];
}
#pragma omp end declare target

static volatile int answer = 42;

static void bad_address(int number, uintptr_t address) {
#pragma omp target
  say(number), *(volatile int*)address = 1;
}

static void deferred_bad_address(int number, uintptr_t address) {
#pragma omp target nowait
  say(number), *(volatile int*)address = 1;
#pragma omp taskwait
}

static void trap(int number) {
#pragma omp target
  say(number), __builtin_trap();
}

/* The last words come behind more than any ring holds. */
static void flood_and_trap(int number) {
#pragma omp target
  {
#if !(defined(__clang__) && defined(__AMDGPU__))
    for (int i = 0; i < LINES; i++) printf("%d,", i);
#endif
    say(number), __builtin_trap();
  }
}

static void failed_assertion(int number) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 1000; i++) {
    if (i == 777) say(number);
    assert(i != 777);
  }
}

static void endless_recursion(int number) {
#pragma omp target map(tofrom : number)
  say(number), number = descend(&number, number << 20);
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "address")) bad_address(answer, 0x123000);
  if (is_case(argc, argv, "deferred")) deferred_bad_address(answer, 0x123000);
  if (is_case(argc, argv, "trap")) trap(answer);
  if (is_case(argc, argv, "flood")) flood_and_trap(answer);
  if (is_case(argc, argv, "assertion")) failed_assertion(answer);
  if (is_case(argc, argv, "recursion")) endless_recursion(answer);
  puts("survived");
}
