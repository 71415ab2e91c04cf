/* Each kind of mistake stops the program under --check, with a message that says where it is. The patterns name lines
   of the kernels, which are numbered from 1000 on so that the directives may change. */
/* { dg-do run } */
/* { dg-require { sim && !stock } } */
/* { dg-options "-g" } */
/* { dg-doorbell "--check" } */
/* { dg-exit-status 1 } */

/* { dg-case past-the-end { full } } */
/* { dg-output {check: write of 4 bytes at 0x\w+ outside a mapped section\n  in kernel \S+, team 0, thread \d+\n} } */
/* { dg-output {  at \S*mistakes.c:1003 .*\n  the address is just past the end of the mapping of [^\n]*} } */
/* { dg-output {host \[0x\w+, 0x\w+\) \(36 bytes\), made by target at mistakes.c:100[23] in} } */
/* { dg-output-not "mistakes.c;" } */
/* { dg-case before-the-start { full } } */
/* { dg-output {read of 4 bytes at 0x\w+ outside a mapped section.*mistakes.c:1103 .* 4 bytes before the mapping} } */
/* { dg-case far-outside } */
/* { dg-output {write of 4 bytes at 0x\w+ outside a (mapped section|device allocation).*mistakes.c:1003 } } */
/* { dg-case long-copy { full } } */
/* { dg-output {a copy writes at 0x\w+ outside a device allocation\n.* \(40 bytes\), made by omp_target_alloc} } */
/* { dg-case host-pointer } */
/* { dg-output {read of 4 bytes at 0x\w+ through a host pointer that was never mapped.*mistakes.c:1204 } } */
/* { dg-case unattached { full } } */
/* { dg-output {through a host pointer\n.*mistakes.c:1204 .*at offset 4 of the mapping .*not translated} } */
/* { dg-case after-unmapping { full } } */
/* { dg-output {write of 4 bytes at 0x\w+ after unmapping.*mistakes.c:1302 .*released by target exit data} } */
/* { dg-case after-free } */
/* { dg-output {write of 4 bytes at 0x\w+ in freed device memory.*mistakes.c:1302 .*\(40 bytes\)} } */
/* { dg-case unwritten-result } */
/* { dg-output {a result depends on device memory that was never written.*it was read at \S*mistakes.c:1402 } } */
/* { dg-case unwritten-sum } */
/* { dg-output {a result depends on device memory that was never written.*mistakes.c:150[234] } } */
/* { dg-case unwritten-branch } */
/* { dg-output {a branch depends on device memory that was never written.*it was read at \S*mistakes.c:1602 } } */
/* { dg-case unwritten-index } */
/* { dg-output {an address depends on device memory that was never written.*it was read at \S*mistakes.c:1703 } } */
/* { dg-case unwritten-copy } */
/* { dg-output {a result depends on device memory that was never written.*it was read at \S*mistakes.c:2302 } } */
/* { dg-case unwritten-on-host } */
/* { dg-output {a result depends on device memory that was never written.*it was read at \S*mistakes.c:2302 } } */
/* { dg-case no-reduction } */
/* { dg-output {data race: \w+ of 4 bytes at 0x\w+\n.*team 0, thread \d+\n  at \S*mistakes.c:1803 } } */
/* { dg-output {.*team 0, thread \d+ wrote it, and nothing orders the two} } */
/* { dg-case no-teams-reduction { gcc || optimized } } */
/* { dg-output {data race: .*team ([01]), thread \d+\n.*team (?!\1)[01], thread \d+ (wrote|read) it} } */
/* { dg-case neighbours } */
/* { dg-output {data race: .*mistakes.c:2002 } } */
/* { dg-case recursion } */
/* { dg-output {stack overflow: the thread needs at least \d+ bytes and has \d+\n.*mistakes.c:210\d .*\d+ times} } */
/* { dg-case barrier } */
/* { dg-output {the kernel can never end.*mistakes.c:22\d\d } } */
/* { dg-output {.*15 threads are at the team's barrier} { gcc } } */
#include "check.h"

enum { N = 256 };

struct Holder {
  int* data;
};

/* The simulator knows our own copy kernels by this prefix, and must not take a program's for one. */
#line 1001
static void doorbell_write(int* a, int index) {
#pragma omp target map(tofrom : a[1 : 9])
  a[index] = 1;
}

#line 1101
static void read_element(int* a, int index, int value) {
#pragma omp target map(to : a[1 : 9]) map(from : value)
  value = a[index];
}

#line 1201
static void follow_pointer(struct Holder holder) {
  int value;
#pragma omp target map(to : holder) map(from : value)
  value = holder.data[1];
}

#line 1300
static void write_through(int* device) {
#pragma omp target is_device_ptr(device)
  device[1] = 1;
}

#line 1400
static void increment(double* x) {
#pragma omp target teams distribute parallel for map(from : x[0 : N])
  for (int i = 0; i < N; i++) x[i] += 2;
}

#line 1501
static void reduce(int sum) {
#pragma omp target parallel for reduction(+ : sum) map(from : sum)
  for (int i = 0; i < N; i++) sum += i + 1;
}

#line 1600
static void count_down(int* a) {
#pragma omp target map(alloc : a[0 : N])
  for (volatile int n = a[0]; n > 0; n--) a[1] = n;
}

#line 1701
static void look_up(int* a, int* indices) {
#pragma omp target map(tofrom : a[0 : N]) map(alloc : indices[0 : N])
  a[0] = a[indices[3]];
}

#line 1801
static void sum_in_threads(int sum) {
#pragma omp target parallel for map(tofrom : sum)
  for (int i = 0; i < N; i++) sum += i + 1;
}

#line 1900
static void sum_in_teams(int sum) {
#pragma omp target teams distribute num_teams(2) map(tofrom : sum)
  for (int row = 0; row < 2; row++) {
    int part = 0;
#pragma omp parallel for reduction(+ : part)
    for (int i = 0; i < N; i++) part += i + row;
    sum += part;
  }
}

#line 2000
static void shift(int* a) {
#pragma omp target parallel for map(tofrom : a[0 : N])
  for (int i = 0; i < N - 1; i++) a[i] = a[i + 1];
}

#line 2100
#pragma omp declare target
__attribute__((noinline)) static int descend(int depth) {
  volatile int frame[16];
  frame[depth % 16] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 16];
}
#pragma omp end declare target

static void recurse(int depth) {
#pragma omp target map(tofrom : depth)
  depth = descend(depth);
}

#line 2200
static void wait_for_the_waiting(void) {
#pragma omp target teams num_teams(1) thread_limit(128)
  {
    int flag = 0;
#pragma omp parallel shared(flag)
    {
      for (int seen = omp_get_thread_num(); seen == 0;) {
#pragma omp atomic read
        seen = flag;
      }
#pragma omp barrier
#pragma omp atomic write
      flag = 1;
    }
  }
}

#line 2300
static void add_up(double* x) {
#pragma omp target is_device_ptr(x)
  x[0] = 2 * x[N - 1] + 1;
}

static void fill_half(double* x) {
#pragma omp target map(from : x[0 : N])
  for (int i = 0; i < N / 2; i++) x[i] = i;
}

int main(int argc, char** argv) {
  require_device();
  const int device = omp_get_default_device();
  static double x[N];
  int a[N], indices[N];
  for (int i = 0; i < N; i++) a[i] = indices[i] = i;

  if (is_case(argc, argv, "past-the-end")) doorbell_write(a, 8 + argc);
  if (is_case(argc, argv, "before-the-start")) read_element(a, argc - 2, 0);
  if (is_case(argc, argv, "far-outside")) {
#pragma omp target data map(tofrom : x, indices)
    doorbell_write(a, 500 * argc);
  }
  if (is_case(argc, argv, "long-copy"))
    omp_target_memcpy(omp_target_alloc(40, device), a, 44, 0, 0, device, omp_get_initial_device());
  if (is_case(argc, argv, "host-pointer")) follow_pointer((struct Holder){a});
  if (is_case(argc, argv, "unattached")) {
#pragma omp target data map(to : a)
    follow_pointer((struct Holder){a});
  }
  if (is_case(argc, argv, "after-unmapping")) {
    int *p = a, *stale;
#pragma omp target enter data map(to : p[0 : 10])
#pragma omp target data use_device_ptr(p)
    stale = p;
#pragma omp target exit data map(release : p[0 : 10])
#pragma omp target data map(to : indices[0 : 10])
    write_through(stale);
  }
  if (is_case(argc, argv, "after-free")) {
    int* stale = omp_target_alloc(40, device);
    omp_target_free(stale, device);
    CHECK(omp_target_alloc(40, device) != NULL);
    write_through(stale);
  }
  if (is_case(argc, argv, "unwritten-result")) increment(x);
  if (is_case(argc, argv, "unwritten-sum")) reduce(0);
  if (is_case(argc, argv, "unwritten-branch")) count_down(a);
  if (is_case(argc, argv, "unwritten-index")) look_up(a, indices);
  if (is_case(argc, argv, "unwritten-copy")) {
    double *first = omp_target_alloc(sizeof x, device), *second = omp_target_alloc(sizeof x, device);
    omp_target_memcpy(first, x, sizeof x / 2, 0, 0, device, omp_get_initial_device());
    omp_target_memcpy(second, first, sizeof x, 0, 0, device, device);
    add_up(second);
  }
  if (is_case(argc, argv, "unwritten-on-host")) {
    double* p = x;
    fill_half(p);
#pragma omp target data map(tofrom : p[0 : N]) use_device_ptr(p)
    add_up(p);
  }
  if (is_case(argc, argv, "no-reduction")) sum_in_threads(0);
  if (is_case(argc, argv, "no-teams-reduction")) sum_in_teams(0);
  if (is_case(argc, argv, "neighbours")) shift(a);
  if (is_case(argc, argv, "recursion")) recurse(1000 * argc);
  if (is_case(argc, argv, "barrier")) wait_for_the_waiting();
}
