/* Transfers, mappings, routines, threads and `nowait`, in C. Kernels do little here; kernels.c times those. */
#include <string.h>

#include "harness.h"

enum { REPEATS = 20, SLICE = 32 * KiB /* doubles for each thread or task */, MOST_THREADS = 16, MAPPINGS = 1000 };
static const long huge = 4096L * MiB;
static double *host, *device, *second_device, rounds;
static int gpu, cpu;

/* Most points leave the value `i + rounds` in the sampled elements `i`. */
static void stamp(long n) {
  static long touched;
  const long page = 512;
  if (n > touched) {
#pragma omp parallel for if (n > 32L * MiB)
    for (long i = touched; i < n; i += page) host[i] = 0;
    touched = n;
  }
  /* Only the samples matter, but `--check` objects to sums of whatever else is there. */
  for (long i = 0; i < scaled(0, n); i++) host[i] = 0;
  for (int k = 0; k < SAMPLES; k++) host[sample(k, n)] = (double)sample(k, n);
  rounds = 0;
}
static void erase(long n) {
  for (int k = 0; k < SAMPLES; k++) host[sample(k, n)] = -1;
}
static void check_stamps(long n) {
  for (int k = 0; k < SAMPLES; k++) check(host[sample(k, n)] == (double)sample(k, n) + rounds);
}

/* Mapped data. Set-up and checks move only the samples, so that a huge point costs one transfer. */

static void enter(long n) {
  stamp(n);
#pragma omp target enter data map(alloc : host[0 : n])
#pragma omp target update to(host[0 : n]) if (scaled(0, 1))
}
static void send_samples(long n) {
  for (int k = 0; k < SAMPLES; k++) {
#pragma omp target update to(host[sample(k, n) : 1])
  }
}
/* A kernel sees the mapping, so that no later copy may be held back. */
static void use(long n) {
  double* x = host;
#pragma omp target map(alloc : x[0 : n])
  x[0] += 1, x[0] -= 1;
}
static void enter_stamped(long n) {
  enter(n);
  send_samples(n);
  use(n);
  erase(n);
}
static void enter_erased(long n) {
  enter(n);
  erase(n);
  send_samples(n);
  use(n);
  stamp(n);
}
static void unmap(long n) {
#pragma omp target exit data map(delete : host[0 : n])
}
static void leave(long n) {
  check_stamps(n);
  unmap(n);
}
static void fetch_and_leave(long n) {
  erase(n);
  for (int k = 0; k < SAMPLES; k++) {
#pragma omp target update from(host[sample(k, n) : 1])
  }
  leave(n);
}
static void update_to(long n) {
#pragma omp target update to(host[0 : n])
}
static void update_from(long n) {
#pragma omp target update from(host[0 : n])
}
static void enter_exit(long n) {
#pragma omp target enter data map(to : host[0 : n])
  erase(n);
#pragma omp target exit data map(from : host[0 : n])
}
static void map_alloc(long n) {
#pragma omp target enter data map(alloc : host[0 : n])
  check(omp_target_is_present(host + n - 1, gpu));
  unmap(n);
}
static void bump_last(double* x, long n) {
  const double before = x[n - 1];
#pragma omp target map(tofrom : x[0 : n])
  x[n - 1] += 1;
  check(x[n - 1] == before + 1);
}
static void map_tofrom(long n) { bump_last(host, n); }
static void increment(double* x, long n) {
#pragma omp target teams distribute parallel for simd map(tofrom : x[0 : n])
  for (long i = 0; i < n; i++) x[i] += 1;
}
static void loop(long n) {
  increment(host, n);
  rounds++;
}
static void data_region(long n) {
#pragma omp target data map(tofrom : host[0 : n])
  for (int k = 0; k < 3; k++) loop(n);
}

/* The omp_target_* routines. */

static void copy(double* to, const double* from, long n, int to_device, int from_device) {
  check(omp_target_memcpy(to, from, n * sizeof *to, 0, 0, to_device, from_device) == 0);
}
static void allocate(long n) {
  device = omp_target_alloc(n * sizeof *device, gpu);
  second_device = omp_target_alloc(n * sizeof *device, gpu);
  require(device && second_device, "the device has enough memory");
  stamp(n);
  erase(n);
  for (int k = 0; k < SAMPLES; k++) copy(device + sample(k, n), host + sample(k, n), 1, gpu, cpu);
  stamp(n);
  for (int k = 0; k < SAMPLES; k++) copy(second_device + sample(k, n), host + sample(k, n), 1, gpu, cpu);
}
static void allocate_and_erase(long n) {
  allocate(n);
  erase(n);
}
static void release(long n) {
  check_stamps(n);
  omp_target_free(device, gpu);
  omp_target_free(second_device, gpu);
}
static void fetch_and_release(long n) {
  for (int k = 0; k < SAMPLES; k++) copy(host + sample(k, n), device + sample(k, n), 1, cpu, gpu);
  release(n);
}
static void memcpy_to(long n) { copy(device, host, n, gpu, cpu); }
static void memcpy_from(long n) { copy(host, second_device, n, cpu, gpu); }
/* A runtime may return before such a copy has ended, so its last element is read. */
static void memcpy_within(long n) {
  copy(device, second_device, n, gpu, gpu);
  copy(host + n - 1, device + n - 1, 1, cpu, gpu);
}
static void alloc_free(long n) {
  void* memory = omp_target_alloc(n * sizeof(double), gpu);
  check(memory != NULL);
  omp_target_free(memory, gpu);
}

static void allocate_square(long edge) { allocate(edge * edge); }
static void release_square(long edge) {
  stamp(edge * edge);
  release(edge * edge);
}
/* Sends the last columns of a square, and fetches them again. */
static void exchange_columns(long edge, long columns) {
  const size_t volume[] = {edge, columns}, offsets[] = {0, edge - columns}, shape[] = {edge, edge};
  double* corner = &host[edge * edge - 1];
  *corner = ++rounds;
  check(!omp_target_memcpy_rect(device, host, sizeof *host, 2, volume, offsets, offsets, shape, shape, gpu, cpu));
  *corner = 0;
  check(!omp_target_memcpy_rect(host, device, sizeof *host, 2, volume, offsets, offsets, shape, shape, cpu, gpu));
  check(*corner == rounds);
}
static void rect_column(long edge) { exchange_columns(edge, 1); }
static void rect_half(long edge) { exchange_columns(edge, edge / 2); }

static void enter_many(long n) {
  stamp(16 * n);
  for (long i = 0; i < n; i++) {
#pragma omp target enter data map(alloc : host[16 * i : 8])
  }
}
static void leave_many(long n) {
  for (long i = 0; i < n; i++) {
#pragma omp target exit data map(delete : host[16 * i : 8])
  }
}
static void is_present(long n) {
  for (long i = 0; i < MAPPINGS; i++) check(!!omp_target_is_present(host + 8 * (i * 7 % (2 * n)), gpu) == !(i % 2));
}
static void use_device_ptr(long n) {
  for (long i = 0; i < MAPPINGS; i++) {
    double *mapped = host + 16 * (i * 7 % n), *x = mapped;
#pragma omp target data use_device_ptr(x)
    check(x && x != mapped);
  }
}
static void associate(long n) {
  for (int k = 0; k < REPEATS; k++) {
    check(omp_target_associate_ptr(host, device, n * sizeof *host, 0, gpu) == 0);
    check(omp_target_disassociate_ptr(host, gpu) == 0);
  }
}

/* What a region can carry. */

static void scalar(long n) {
  long x = n;
#pragma omp target map(tofrom : x)
  x += 1;
  check(x == n + 1);
}
static void struct_members(long n) {
  struct {
    double scale, unused[100], in[16], out[16];
  } s = {.scale = 3, .in[15] = 2};
#pragma omp target map(to : s.scale, s.in) map(from : s.out)
  for (int i = 0; i < 16; i++) s.out[i] = s.scale * s.in[i];
  check(s.out[15] == 6);
}
static void pointer_members(long n) {
  struct {
    long n;
    double *in, *out;
  } s = {n / 2, host, host + n / 2};
  s.in[0] = ++rounds;
#pragma omp target map(to : s, s.in[0 : n / 2]) map(tofrom : s.out[0 : n / 2])
  s.out[s.n - 1] = s.in[0];
  check(host[n - 1] == rounds);
}

#define SIXTEEN(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define DECLARE_ARRAY(k) double* x##k = host + (k) * (n / 16);
#define DECLARE_SCALAR(k) volatile double v##k = (k);
#define SECTION(k) x##k [0:n / 16],
#define BUMP(k) x##k[0] += 1;
#define ADD_SCALAR(k) sum += v##k;
static void arrays16(long n) {
  SIXTEEN(DECLARE_ARRAY)
  double first = 0;
#pragma omp target map(tofrom : SIXTEEN(SECTION) first)
  {
    SIXTEEN(BUMP)
    first = x0[0];
  }
  check(first == ++rounds);
}
static void scalars16(long n) {
  SIXTEEN(DECLARE_SCALAR)
  double sum = 0;
#pragma omp target map(from : sum)
  {
    sum = 0;
    SIXTEEN(ADD_SCALAR)
  }
  check(sum == 120);
}

#define FIRSTPRIVATE_ARRAY(bytes)                                                   \
  static void firstprivate_##bytes(long n) {                                        \
    static double table[(bytes) / sizeof(double)];                                  \
    double last = 0;                                                                \
    table[n - 1] += 1;                                                              \
    _Pragma("omp target firstprivate(table) map(from : last)") last = table[n - 1]; \
    check(last == table[n - 1]);                                                    \
  }
FIRSTPRIVATE_ARRAY(128)
FIRSTPRIVATE_ARRAY(2048)
FIRSTPRIVATE_ARRAY(20480)

#pragma omp declare target
double global[20 * KiB / 8];
#pragma omp end declare target
static void declared(long n) {
  const double sent = global[n - 1] = ++rounds;
#pragma omp target update to(global[0 : n])
#pragma omp target
  global[n - 1] *= 2;
#pragma omp target update from(global[0 : n])
  check(global[n - 1] == 2 * sent);
}

/* Threads and tasks, each with a slice of its own. */

static void clear_slices(long slices) {
  stamp(slices * SLICE);
  memset(host, 0, slices * SLICE * sizeof *host);
}
static void enter_slices(long slices) {
  clear_slices(slices);
#pragma omp target enter data map(to : host[0 : slices * SLICE])
  use(slices * SLICE);
}
static void check_slices(long slices) {
  for (long k = 0; k < slices; k++) check(host[k * SLICE] == rounds);
}
static void leave_slices(long slices) {
#pragma omp target exit data map(from : host[0 : slices * SLICE])
  check_slices(slices);
}
static void in_threads(long threads, int repeats, void (*work)(double*)) {
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (long thread = 0; thread < threads; thread++)
    for (int k = 0; k < repeats; k++) work(host + thread * SLICE);
  rounds += repeats;
}
static void one_scalar(double* slice) { scalar(5); }
static void one_map(double* slice) { bump_last(slice, 200 * KiB / 8); }
static void one_loop(double* slice) { increment(slice, 1024); }
static void one_update(double* slice) {
  slice[0] += 1;
#pragma omp target update to(slice[0 : 20 * KiB / 8])
}
static void threads_scalar(long threads) { in_threads(threads, REPEATS, one_scalar); }
static void threads_map(long threads) { in_threads(threads, 4, one_map); }
static void threads_loop(long threads) { in_threads(threads, 2, one_loop); }
static void threads_update(long threads) { in_threads(threads, REPEATS, one_update); }

static void nowait_apart(long slices) {
  for (long k = 0; k < slices; k++) {
    double* x = host + k * SLICE;
#pragma omp target nowait map(tofrom : x[0 : SLICE])
    x[0] += 1;
  }
#pragma omp taskwait
  rounds++;
}
static void nowait_chains(long slices) {
  for (long k = 0; k < REPEATS * slices; k++) {
    double* x = host + k % slices * SLICE;
#pragma omp target nowait depend(inout : x[0]) map(alloc : x[0 : 1])
    x[0] += 1;
  }
#pragma omp taskwait
  rounds += REPEATS;
}
static void enter_slice(long n) { enter_slices(1); }
static void leave_slice(long n) { leave_slices(1); }
static void nowait_chain(long n) { nowait_chains(1); }
static void nowait_in_parallel(long slices) {
#pragma omp parallel num_threads(4)
#pragma omp single
  nowait_chains(slices);
}
static void nowait_host_tasks(long slices) {
#pragma omp parallel num_threads(4)
#pragma omp single
  for (long k = 0; k < slices; k++) {
    double* x = host + k * SLICE;
#pragma omp task depend(inout : x[0])
    x[0] += 1;
#pragma omp target nowait depend(inout : x[0]) map(tofrom : x[0 : 256])
    x[0] += 1;
  }
  rounds += 2;
}
static void nowait_pipeline(long slices) {
  for (long k = 0; k < slices; k++) {
    double* x = host + k * SLICE;
#pragma omp target enter data nowait depend(inout : x[0]) map(to : x[0 : SLICE])
#pragma omp target nowait depend(inout : x[0]) map(alloc : x[0 : SLICE])
    x[0] += 1;
#pragma omp target exit data nowait depend(inout : x[0]) map(from : x[0 : SLICE])
  }
#pragma omp taskwait
  rounds++;
}

static void transfer_points(void) {
  ladder("update_to", enter_erased, update_to, fetch_and_leave, 8, 256L * MiB);
  ladder("update_from", enter_stamped, update_from, leave, 8, 256L * MiB);
  ladder("enter_exit", stamp, enter_exit, check_stamps, 8, 32L * MiB);
  ladder("map_tofrom", stamp, map_tofrom, NULL, 8, 256L * MiB);
  ladder("map_and_loop", stamp, loop, check_stamps, 128, 32L * MiB);
  ladder("data_region", stamp, data_region, check_stamps, 20L * KiB, 3L * MiB);
  ladder("map_alloc", NULL, map_alloc, NULL, 8, 256L * MiB);
  ladder("alloc_free", NULL, alloc_free, NULL, 8, 256L * MiB);
  ladder("memcpy_to", allocate, memcpy_to, fetch_and_release, 8, 32L * MiB);
  ladder("memcpy_from", allocate_and_erase, memcpy_from, release, 8, 32L * MiB);
  ladder("memcpy_within", allocate, memcpy_within, fetch_and_release, 8, 256L * MiB);
  small_and_large("rect_column", allocate_square, rect_column, release_square, 8, 512);
  small_and_large("rect_half", allocate_square, rect_half, release_square, 8, 512);
}

static void region_points(void) {
  for (long n = 1; n <= MAPPINGS; n *= MAPPINGS) {
    point("is_present", enter_many, is_present, leave_many, n, MAPPINGS);
    point("use_device_ptr", enter_many, use_device_ptr, leave_many, n, MAPPINGS);
  }
  point("associate", allocate, associate, release, 1024, REPEATS);
  point("scalar", NULL, scalar, NULL, 0, 1);
  point("scalars16", NULL, scalars16, NULL, 0, 1);
  point("struct_members", NULL, struct_members, NULL, 0, 1);
  ladder("pointer_members", stamp, pointer_members, NULL, 128, 200L * KiB);
  ladder("arrays16", stamp, arrays16, NULL, 128, 3L * MiB);
  point("arrays16_present", enter_stamped, arrays16, unmap, 256, 1);
  ladder("firstprivate", NULL, firstprivate_128, NULL, 128, 128);
  ladder("firstprivate", NULL, firstprivate_2048, NULL, 2048, 2048);
  ladder("firstprivate", NULL, firstprivate_20480, NULL, 20480, 20480);
  ladder("declare_target", NULL, declared, NULL, 8, sizeof global);
  small_and_large("resident_loop", enter_stamped, loop, fetch_and_leave, 1024, MiB);
  for (long work = 10; work <= 1000; work *= 10) {
    point_after_work("scalar", NULL, scalar, NULL, 0, work);
    point_after_work("resident_loop", enter_stamped, loop, fetch_and_leave, 1024, work);
    point_after_work("map_700KiB", stamp, map_tofrom, NULL, scaled(700 * KiB / 8, 16), work);
  }
  point_after_work("scalar", NULL, scalar, NULL, 0, 5000);
}

static void thread_points(void) {
  for (long n = 1; n <= scaled(MOST_THREADS, 2); n *= 2) {
    point("threads_scalar", NULL, threads_scalar, NULL, n, n * REPEATS);
    point("threads_update_20KiB", enter_slices, threads_update, leave_slices, n, n * REPEATS);
    point("threads_map_200KiB", clear_slices, threads_map, NULL, n, n * 4);
    point("threads_loop", enter_slices, threads_loop, leave_slices, n, n * 2);
  }
  point("nowait_in_parallel", enter_slices, nowait_in_parallel, leave_slices, 4, 4L * REPEATS);
  point("nowait_host_tasks", clear_slices, nowait_host_tasks, check_slices, 8, 8);
}

void points(void) {
  gpu = omp_get_default_device(), cpu = omp_get_initial_device();
  host = malloc(scaled(huge, 8L * MiB));
  require(host != NULL, "there is enough memory");
  transfer_points();
  region_points();
  ladder("update_to", enter_erased, update_to, fetch_and_leave, huge, huge);
  ladder("update_from", enter_stamped, update_from, leave, huge, huge);
  thread_points();

  /* These come last, since libgomp can hang in a parallel region that follows a `nowait` from outside one. */
  point("nowait_resident", enter_slices, nowait_apart, leave_slices, 8, 8);
  point("nowait_mapping", clear_slices, nowait_apart, check_slices, 8, 8);
  point("nowait_chain", enter_slice, nowait_chain, leave_slice, 0, REPEATS);
  point("nowait_chains", enter_slices, nowait_chains, leave_slices, 4, 4L * REPEATS);
  point("nowait_pipeline", clear_slices, nowait_pipeline, check_slices, 8, 8);
  /* The driver goes on clearing this memory afterwards, which would slow any later point. */
  ladder("alloc_free", NULL, alloc_free, NULL, huge, huge);
}
