/* Values that Clang keeps in unusual registers: packed halves, short vectors, and arrays indexed at run time. */
/* { dg-do run } */
/* { dg-require { sim && clang } } */
/* { dg-options "-ffp-contract=off" } */
#include <stdint.h>

#include "check.h"

enum { COUNT = 256 };

typedef _Float16 Halves __attribute__((vector_size(8)));
typedef int16_t Shorts __attribute__((vector_size(8)));
typedef uint8_t Bytes __attribute__((vector_size(8)));
typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Table __attribute__((vector_size(128)));

struct Result {
  Floats floats;
  __int128 wide;
  Halves halves;
  Shorts shorts;
  Bytes bytes;
  int64_t picked;
};

#pragma omp declare target
static struct Result compute(uint64_t a, uint64_t b, int uniform) {
  struct Result result;
  const Shorts s = (Shorts)a, t = (Shorts)b;
  result.shorts = __builtin_elementwise_add_sat(s, t) ^ __builtin_elementwise_max(s >> 3, (s & 127) * (t & 127));
  result.bytes = __builtin_shufflevector((Bytes)a, (Bytes)b, 3, 9, 0, 15, 7, 7, 12, 2) + (Bytes)b / 3;

  const Halves x = __builtin_convertvector(s >> 6, Halves), y = __builtin_convertvector(t >> 9 | 1, Halves);
  const Halves product = x * y, quotient = x / y;
  result.halves = product - __builtin_shufflevector(quotient, quotient, 1, 0, 3, 2);
  const Floats wide = __builtin_convertvector(x, Floats);
  result.floats = wide * 0.3F - __builtin_convertvector(quotient, Floats);
  result.wide = (__int128)(int64_t)a * (int64_t)b >> b % 100;

  Table table;
  for (int k = 0; k < 32; k++) table[k] = (int32_t)(a >> k);
  table[uniform % 32] = 5;
  table[b % 32] += 7;
  result.picked = (int64_t)table[a % 32] + table[(uniform + 9) % 32];
  return result;
}
#pragma omp end declare target

int main(int argc, char** argv) {
  (void)argv;
  require_device();
  static uint64_t words[COUNT + 1];
  static struct Result found[COUNT];
  for (int i = 0; i <= COUNT; i++) words[i] = (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
#pragma omp target teams distribute parallel for map(to : words) map(from : found)
  for (int i = 0; i < COUNT; i++) found[i] = compute(words[i], words[i + 1], argc + 20);
  for (int i = 0; i < COUNT; i++) {
    const struct Result expected = compute(words[i], words[i + 1], argc + 20);
    CHECK(memcmp((const char*)&found[i], (const char*)&expected, sizeof expected) == 0);
  }
}
