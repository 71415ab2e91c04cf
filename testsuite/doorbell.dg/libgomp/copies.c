/* The copy routines: plain, within the device, blocks of two and three dimensions in each direction, and memset. */
/* { dg-do run } */
/* { dg-require gcc } */
#include "check.h"

enum { SLICES = 5, ROWS = 7, COLUMNS = 11, COUNT = SLICES * ROWS * COLUMNS };
static short source[COUNT], seen[COUNT], expected[COUNT];

/* `shape` is that of the last `rank` dimensions. The two sides differ in shape and in where the block lies. */
static void copy_block(void* to, const void* from, int rank, int to_device, int from_device) {
  const size_t volume[] = {3, 4, 5}, to_at[] = {2, 1, 2}, from_at[] = {1, 3, 6};
  const size_t to_shape[] = {SLICES, COLUMNS, ROWS}, from_shape[] = {SLICES, ROWS, COLUMNS};
  const int first = 3 - rank;
  CHECK(omp_target_memcpy_rect(to, from, sizeof(short), rank, volume + first, to_at + first, from_at + first,
                               to_shape + first, from_shape + first, to_device, from_device) == 0);
}

int main(void) {
  require_device();
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  const size_t bytes = sizeof source;
  for (int i = 0; i < COUNT; i++) source[i] = i + 1;
  void *const filled = omp_target_alloc(bytes, device), *const target = omp_target_alloc(bytes, device);
  CHECK(omp_target_memcpy(target, source, bytes, 0, 0, device, host) == 0);
  CHECK(omp_target_memcpy(filled, target, bytes, 0, 0, device, device) == 0);

  for (int rank = 2; rank <= 3; rank++) {
    memset(expected, 0, bytes);
    copy_block(expected, source, rank, host, host);
    for (int from_device = 0; from_device <= 1; from_device++) {
      memset(seen, 0, bytes);
      CHECK(omp_target_memcpy(target, seen, bytes, 0, 0, device, host) == 0);
      copy_block(target, from_device ? filled : source, rank, device, from_device ? device : host);
      CHECK(omp_target_memcpy(seen, target, bytes, 0, 0, host, device) == 0);
      CHECK(memcmp(seen, expected, bytes) == 0);
    }
    memset(seen, 0, bytes);
    copy_block(seen, filled, rank, host, device);
    CHECK(memcmp(seen, expected, bytes) == 0);
  }

#if __GNUC__ >= 16
  memcpy(expected, source, bytes);
  memset((char*)expected + 3, 0xa5, 301);
  omp_target_memset((char*)filled + 3, 0xa5, 301, device);
  CHECK(omp_target_memcpy(seen, filled, bytes, 0, 0, host, device) == 0 && memcmp(seen, expected, bytes) == 0);
#endif
  omp_target_free(filled, device);
  omp_target_free(target, device);
}
