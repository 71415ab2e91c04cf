/* Sizes and counts at their extremes. */
/* { dg-do run } */
/* { dg-require { !stock } } */
/* { dg-case zero-and-odd } */
/* { dg-case over-4GiB } */
/* Simulated memory is the host's, so there the bytes move only one way, and only once. */
/* { dg-case 4GiB-to { sim && gcc && full } } */
/* { dg-case 4GiB-to-and-from { gpu } } */
/* { dg-case million } */
/* { dg-case in-flight } */
#include <stdint.h>
#include <sys/mman.h>

#include "check.h"

/* Address space whose pages exist only once they are touched. */
static char* reserve(size_t bytes) {
  char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

static void zero_and_odd(int none) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  char bytes[600] = {0};
  _Alignas(4096) char page[3] = {1, 2, 3};
#pragma omp target enter data map(to : bytes[0 : none])
  CHECK(!omp_target_is_present(bytes, device));
#pragma omp target update to(bytes[0 : none])
#pragma omp target exit data map(from : bytes[0 : none])
  omp_target_free(omp_target_alloc(0, device), device);
  CHECK(omp_target_memcpy(bytes, bytes, 0, 0, 0, device, host) == 0);

  for (int first = 1, count = 1; count < 500; first += 3, count = 2 * count + 1) {
    int aligned = 0;
#pragma omp target map(tofrom : bytes[first : count], aligned) map(to : page)
    {
      char* volatile address = page;
      aligned = (uintptr_t)address % 4096 == 0;
      for (int i = first; i < first + count; i++) bytes[i] = page[2];
    }
    CHECK(aligned);
    for (int i = 0; i < 600; i++) CHECK(bytes[i] == (i >= first && i < first + count ? 3 : 0));
    memset(bytes, 0, sizeof bytes);
  }
}

static void over_4GiB(void) {
  const size_t bytes = ((size_t)4 << 30) + 4097, last = bytes - 1;
  char* p = reserve(bytes);
  p[last] = 20;
#pragma omp target data map(alloc : p[0 : bytes])
  {
#pragma omp target update to(p[last : 1])
#pragma omp target
    p[4096] = 1, p[last] += 22;
#pragma omp target update from(p[last : 1])
  }
  CHECK(p[last] == 42);
}

/* Marks lie at a distance that divides no power of two, so a transfer that lands in the wrong place moves them. */
static void move_over_4GiB(int returns) {
  const size_t step = 50000017, marks = 88, bytes = (marks - 1) * step + 1;
  char* p = reserve(bytes);
  madvise(p, bytes, MADV_HUGEPAGE);
  for (size_t i = 0; i < marks; i++) p[i * step] = (char)(i + 1);
  size_t found = 0;
#pragma omp target data map(to : p[0 : bytes])
  {
#pragma omp target map(tofrom : found)
    for (size_t i = 0; i < marks; i++) found += p[i * step]++ == (char)(i + 1);
#pragma omp target update from(p[0 : bytes]) if (returns)
  }
  CHECK(found == marks);
  for (size_t i = 0; i < marks; i++) CHECK(p[i * step] == (char)(i + 1 + returns));
}

static void million(void) {
  enum { COUNT = 1000000 };
  int* all = calloc(2 * COUNT, sizeof *all);
  for (long i = 0; i < COUNT; i++) {
    int* p = all + 2 * (i * 7919 % COUNT);
#pragma omp target enter data map(alloc : p[0 : 1])
  }
  for (int* p = all; p < all + 2 * COUNT; p += 2 * 49999) {
    CHECK(omp_target_is_present(p, omp_get_default_device()) &&
          !omp_target_is_present(p + 1, omp_get_default_device()));
#pragma omp target map(always, from : p[0 : 1])
    *p = 7;
    CHECK(*p == 7);
  }
  for (int* p = all; p < all + 2 * COUNT; p += 2) {
#pragma omp target exit data map(release : p[0 : 1])
  }
  CHECK(!omp_target_is_present(all, omp_get_default_device()));
}

static void in_flight(unsigned count) {
  unsigned sum = 0;
#pragma omp target data map(tofrom : sum)
  {
    for (unsigned term = 1; term <= count; term++) {
#pragma omp target map(alloc : sum) nowait
#pragma omp atomic
      sum += term;
    }
#pragma omp taskwait
  }
  CHECK(sum == count / 2 * (count + 1));
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "zero-and-odd")) zero_and_odd(argc - 2);
  if (is_case(argc, argv, "over-4GiB")) over_4GiB();
  if (is_case(argc, argv, "4GiB-to")) move_over_4GiB(0);
  if (is_case(argc, argv, "4GiB-to-and-from")) move_over_4GiB(1);
  if (is_case(argc, argv, "million")) million();
  if (is_case(argc, argv, "in-flight")) {
    in_flight(100000);
#pragma omp parallel num_threads(2)
    in_flight(5000);
  }
}
