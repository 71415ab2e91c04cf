/* A kernel calls the host through LLVM's RPC ports, from every lane, with more data than one packet holds. */
/* { dg-do run } */
/* { dg-require { clang >= 20 && !host } } */
#include "check.h"

#pragma omp begin declare target
#if defined(__AMDGPU__) || defined(__NVPTX__)
unsigned long long __llvm_omp_host_call(void* function, void* data, size_t bytes);
#else
static unsigned long long __llvm_omp_host_call(void* function, void* data, size_t bytes) { return 0; }
#endif
#pragma omp end declare target

enum { THREADS = 80, WORDS = 40 };

static unsigned long long sum_on_host(void* data) {
  unsigned long long sum = 0;
  for (int i = 0; i < WORDS; i++) sum += ((int*)data)[i];
  return sum;
}

int main(void) {
  require_device();
  unsigned long long sums[THREADS];
  void* function = sum_on_host;
#pragma omp target parallel for num_threads(THREADS) map(from : sums) is_device_ptr(function)
  for (int i = 0; i < THREADS; i++) {
    int words[WORDS];
    for (int k = 0; k < WORDS; k++) words[k] = i + k;
    sums[i] = __llvm_omp_host_call(function, words, sizeof words);
  }
  for (int i = 0; i < THREADS; i++) CHECK(sums[i] == WORDS * i + WORDS * (WORDS - 1) / 2);
}
