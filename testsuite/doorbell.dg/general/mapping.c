/* Each map type moves what it says and no more. Host fallback shares memory, so it would fail these. */
/* { dg-do run } */
/* LLVM 19's own runtime may read its packed firstprivate data after freeing it, unless it copies at once. */
/* { dg-set-target-env-var LIBOMPTARGET_AMDGPU_MAX_ASYNC_COPY_BYTES 0 } */
#include "check.h"

enum { N = 100 };

static void map_types(void) {
  int in = 1, out = 2, both = 3, scratch = 4;
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : scratch)
  {
    scratch = in + both;
    out = scratch;
    in = -1;
    both *= 10;
  }
  CHECK(in == 1 && out == 4 && both == 30 && scratch == 4);
}

static void sections(void) {
  int values[N];
  for (int i = 0; i < N; i++) values[i] = i;
#pragma omp target map(tofrom : values[10 : 20])
  for (int i = 10; i < 30; i++) values[i] = -values[i];
  for (int i = 0; i < N; i++) CHECK(values[i] == (i >= 10 && i < 30 ? -i : i));
}

static void present_data_is_not_copied(void) {
  int x = 1, seen = 0;
#pragma omp target enter data map(to : x)
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target map(tofrom : x) map(from : seen)
  seen = x++ * 10;
  CHECK(seen == 10 && x == 2);

  x = 5;
#pragma omp target map(always, tofrom : x)
  x++;
  CHECK(x == 6);

  x = 0;
#pragma omp target exit data map(from : x)
  CHECK(x == 0 && omp_target_is_present(&x, omp_get_default_device()));
#pragma omp target exit data map(from : x)
  CHECK(x == 6 && !omp_target_is_present(&x, omp_get_default_device()));
}

static void updates(void) {
  int values[N] = {0};
#pragma omp target data map(to : values)
  {
    values[3] = 30, values[4] = 40;
#pragma omp target update to(values[3 : 1])
#pragma omp target
    values[5] = values[3] + values[4], values[6] = 60;
#pragma omp target update from(values[5 : 1])
  }
  CHECK(values[5] == 30 && values[6] == 0);
}

static void structure_with_pointer(void) {
  int storage[N] = {0};
  struct {
    int count;
    int* data;
  } list = {N, storage};
#pragma omp target map(tofrom : list, list.data[0 : N])
  for (int i = 0; i < list.count; i++) list.data[i] = 2 * i;
  CHECK(list.data == storage && storage[N - 1] == 2 * (N - 1));
}

static void private_copies(void) {
  double scale = 0.5, table[4] = {2, 4, 6, 8}, sum = 0;
#pragma omp target firstprivate(scale, table) map(tofrom : sum)
  for (int i = 0; i < 4; i++) sum += table[i] *= scale;
  CHECK(sum == 10 && table[3] == 8);
}

static void device_pointers(void) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  int in[N], out[N];
  for (int i = 0; i < N; i++) in[i] = i;
  int* buffer = omp_target_alloc(sizeof in, device);
  CHECK(buffer && omp_target_memcpy(buffer, in, sizeof in, 0, 0, device, host) == 0);
#pragma omp target is_device_ptr(buffer)
  for (int i = 0; i < N; i++) buffer[i] += 7;
  CHECK(omp_target_memcpy(out, buffer, sizeof out, 0, 0, host, device) == 0);
  omp_target_free(buffer, device);
  for (int i = 0; i < N; i++) CHECK(out[i] == i + 7);
}

/* Large enough to be staged in several pieces, and neither aligned nor a round size. */
static void large_transfer(void) {
  const long bytes = (9L << 20) + 13, stride = 1 << 18;
  unsigned char *storage = malloc(bytes + 1), *data = storage + 1;
  for (long i = 0; i < bytes; i++) data[i] = i % 251;
#pragma omp target map(tofrom : data[0 : bytes])
  for (long i = bytes - 1; i >= 0; i -= stride) data[i] += 1;
  for (long i = 0; i < bytes; i++) CHECK(data[i] == i % 251 + ((bytes - 1 - i) % stride == 0));
  free(storage);
}

int main(void) {
  require_device();
  map_types();
  sections();
  present_data_is_not_copied();
  updates();
  structure_with_pointer();
  private_copies();
  device_pointers();
  large_transfer();
}
