/* Copies of every way of travelling, at every alignment, move their bytes and no others. */
/* { dg-do run } */
/* { dg-options "-D_GNU_SOURCE" } */
/* { dg-case all-cores } */
/* { dg-case one-core { gpu } } */
#include <sched.h>

#include "check.h"

enum { MARGIN = 32, LARGEST = 2100001, ROOM = LARGEST + 2 * MARGIN };
static unsigned char sent[ROOM], blank[ROOM], seen[ROOM];

static void copy(void* to, size_t to_at, const void* from, size_t from_at, size_t bytes, int to_place, int from_place) {
  CHECK(omp_target_memcpy(to, from, bytes, to_at, from_at, to_place, from_place) == 0);
}

static void check_seen(size_t at, size_t bytes) {
  CHECK(!memcmp(seen, blank, at) && !memcmp(seen + at, sent, bytes) && !memcmp(seen + at + bytes, blank, MARGIN));
}

int main(int argc, char** argv) {
  if (argc > 1 && !strcmp(argv[1], "one-core")) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
  }
  require_device();
  const int gpu = omp_get_default_device(), cpu = omp_get_initial_device();
  const size_t sizes[] = {1, 7, 24, 31, 500, 4616, 16385, 36872, 100003, 204808, 700001, LARGEST};
  const size_t offsets[][2] = {{0, 0}, {8, 8}, {1, 17}, {8, 0}, {15, 2}};
  void *first = omp_target_alloc(ROOM, gpu), *second = omp_target_alloc(ROOM, gpu);
  for (size_t i = 0; i < ROOM; i++) sent[i] = 1 + i % 251;

  for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++)
    for (size_t pair = 0; pair < sizeof offsets / sizeof *offsets; pair++) {
      const size_t bytes = sizes[size], at = offsets[pair][0], then_at = offsets[pair][1];
      const size_t room = bytes + (size_t)2 * MARGIN;
      copy(first, 0, blank, 0, room, gpu, cpu);
      copy(second, 0, blank, 0, room, gpu, cpu);
      copy(first, at, sent, 0, bytes, gpu, cpu);
      copy(seen, 0, first, 0, room, cpu, gpu);
      check_seen(at, bytes);

      copy(second, then_at, first, at, bytes, gpu, gpu);
      copy(seen, 0, second, 0, room, cpu, gpu);
      check_seen(then_at, bytes);

      memset(seen, 0, room);
      copy(seen, at, second, then_at, bytes, cpu, gpu);
      check_seen(at, bytes);
    }
}
