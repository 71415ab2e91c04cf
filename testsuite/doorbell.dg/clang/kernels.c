/* Clang's kinds of kernel, and what its device runtime needs from the host. */
/* { dg-do run } */
/* { dg-require { clang && !host } } */
/* { dg-options "-fopenmp-extensions" } */
/* { dg-case launches } */
/* { dg-case environment { !stock } } */
/* { dg-set-target-env-var OMP_NUM_TEAMS 3 } */
/* { dg-set-target-env-var OMP_TEAMS_THREAD_LIMIT 64 } */
/* { dg-set-target-env-var LIBOMPTARGET_SHARED_MEMORY_SIZE 256 } */
/* { dg-set-target-env-var LIBOMPTARGET_STACK_SIZE 8192 } */
/* Without LLVM's C library, Clang 22 compiles a heap of 1 MiB into AMD images. */
/* { dg-case heap { !stock && !(clang >= 22 && amdgcn) } } */
/* { dg-set-target-env-var LIBOMPTARGET_HEAP_SIZE 33554432 } */
/* { dg-case heap-overrun { amdgcn && !stock } } */
/* { dg-set-target-env-var LIBOMPTARGET_HEAP_SIZE 1048576 } */
/* { dg-shouldfail "the heap is too small" } */
/* { dg-output "doorbell: .*allocate" } */
#include <ompx.h>

#include "check.h"

#pragma omp begin declare target
/* The optimiser cannot look into it, so a region that calls it keeps its serial thread. */
__attribute__((optnone, noinline)) static void store(int* where, int value) { *where = value; }
#pragma omp end declare target

static void generic_teams(void) {
  int rows[5][100], threads[5];
#pragma omp target teams distribute thread_limit(64) map(from : rows, threads)
  for (int i = 0; i < 5; i++) {
    int base;
    store(&base, 100 * i);
#pragma omp parallel for
    for (int j = 0; j < 100; j++) {
      rows[i][j] = base + j;
      if (j == 0) threads[i] = omp_get_num_threads();
    }
  }
  for (int i = 0; i < 500; i++) CHECK(rows[i / 100][i % 100] == i && threads[i / 100] <= 64);
}

static void reductions(void) {
  /* The counters that one launch leaves are those that the next begins with. 1030 teams share 1024 records. */
  const int teams[] = {3, 1030, 1, 7};
  for (int round = 0; round < 4; round++) {
    long sum = 0;
#pragma omp target teams distribute reduction(+ : sum) num_teams(teams[round]) thread_limit(1)
    for (int i = 1; i <= 2000; i++) sum += i;
    CHECK(sum == 2001000);
  }
  /* Records this large are not kept between launches. */
  for (int round = 0; round < 2; round++) {
    long bins[20] = {0};
#pragma omp target teams distribute parallel for reduction(+ : bins) num_teams(3)
    for (int i = 0; i < 1000; i++) bins[i % 20]++;
    for (int i = 0; i < 20; i++) CHECK(bins[i] == 50);
  }
}

static int reversed_through_shared_memory(void) {
  int* shared = llvm_omp_target_dynamic_shared_alloc();
  const int me = omp_get_thread_num();
  shared[me] = me;
#pragma omp barrier
  return shared[omp_get_num_threads() - 1 - me] + me + 1;
}

static void dynamic_shared_memory(void) {
  int sums[64] = {0};
#pragma omp target parallel num_threads(64) ompx_dyn_cgroup_mem(256) map(sums)
  sums[omp_get_thread_num()] = reversed_through_shared_memory();
  for (int i = 0; i < 64; i++) CHECK(sums[i] == 64);
}

static void bare(void) {
  int seen[2][64] = {0};
#pragma omp target teams ompx_bare num_teams(2) thread_limit(64) map(seen)
  seen[ompx_block_id_x()][ompx_thread_id_x()] = ompx_block_dim_x();
  for (int i = 0; i < 128; i++) CHECK(seen[i / 64][i % 64] == 64);
#if __clang_major__ >= 20
#pragma omp target teams ompx_bare num_teams(1, 2, 1) thread_limit(4, 2, 8) map(seen)
  seen[ompx_block_id_y()][ompx_thread_id_z() * 8 + ompx_thread_id_y() * 4 + ompx_thread_id_x()] = ompx_block_dim_z();
  for (int i = 0; i < 128; i++) CHECK(seen[i / 64][i % 64] == 8);
#endif
}

int twice(int x) { return 2 * x; }
int negated(int x) { return -x; }
#pragma omp declare target to(twice, negated) indirect
#pragma omp begin declare target
#if defined(__AMDGPU__) || defined(__NVPTX__)
void* __llvm_omp_indirect_call_lookup(void* host);
#else
static void* __llvm_omp_indirect_call_lookup(void* host) { return host; }
#endif
#pragma omp end declare target

static void indirect_calls(void) {
  void* functions[] = {twice, negated};
  int result = 5;
#pragma omp target map(to : functions) map(result)
  for (int i = 0; i < 2; i++) result = ((int (*)(int))__llvm_omp_indirect_call_lookup(functions[i]))(result);
  CHECK(result == -10);
}

static void device_numbers(void) {
  int number = -1;
#pragma omp target device(omp_get_num_devices() - 1) map(from : number)
  number = omp_get_device_num();
  CHECK(number == omp_get_num_devices() - 1);
}

__attribute__((optnone, noinline)) static int descend(int depth) {
  volatile char frame[256];
  frame[255] = 1;
  return depth == 0 ? 0 : descend(depth - 1) + frame[255];
}

static void environment(void) {
  int teams = 0, threads = 0, sum = 0, depth = 16;
#pragma omp target teams map(teams, threads, sum)
#pragma omp parallel
  {
    const int reversed = reversed_through_shared_memory();
    if (omp_get_team_num() + omp_get_thread_num() == 0)
      teams = omp_get_num_teams(), threads = omp_get_num_threads(), sum = reversed;
  }
  CHECK(teams == 3 && threads <= 64 && sum == threads);
#pragma omp target map(depth)
  depth = descend(depth) + 1;
  CHECK(depth == 17);
}

static void allocate(void) {
  enum { BYTES = 12 << 20 }; /* More than CUDA's own heap. */
  int sum = 0;
#pragma omp target map(sum)
  {
    volatile char* block = malloc(BYTES);
    block[0] = 1, block[BYTES - 1] = 2;
    sum = block[0] + block[BYTES - 1];
    free((char*)block);
  }
  CHECK(sum == 3);
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "environment")) {
    environment();
  } else if (is_case(argc, argv, "launches")) {
    generic_teams();
    reductions();
    dynamic_shared_memory();
    bare();
    indirect_calls();
    device_numbers();
  } else {
    allocate();
  }
}
