/* The mapping forms that Clang encodes in its own way. */
/* { dg-do run } */
/* { dg-require { clang } } */
/* { dg-options "-fopenmp-extensions" } */
/* { dg-case as-llvm-does } */
/* { dg-case beyond-llvm { !stock } } */
#include <stdint.h>

#include "check.h"

static int present(const void* host) { return omp_target_is_present(host, omp_get_default_device()); }

static void hold_outlasts_delete(void) {
  int x = 1;
#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target exit data map(delete : x)
    CHECK(present(&x));
#pragma omp target map(present, alloc : x)
    x = 2;
    CHECK(x == 1);
  }
  CHECK(x == 2 && !present(&x));
}

static void hold_keeps_an_association(void) {
  const int device = omp_get_default_device();
  int x = 0, *storage = omp_target_alloc(sizeof x, device);
  CHECK(omp_target_associate_ptr(&x, storage, sizeof x, 0, device) == 0);
#pragma omp target data map(ompx_hold, alloc : x)
  CHECK(omp_target_disassociate_ptr(&x, device) != 0 && present(&x));
  CHECK(omp_target_disassociate_ptr(&x, device) == 0 && !present(&x));
  omp_target_free(storage, device);
}

static void pointer_below_its_section(void) {
  int values[16] = {0};
  int* pointer = values;
#pragma omp target enter data map(to : pointer[8 : 4])
#pragma omp target
  pointer[9] = 7;
#pragma omp target data use_device_ptr(pointer)
  CHECK(pointer != values);
  /* These name more than is mapped, so they do nothing. */
#pragma omp target update from(values)
#pragma omp target exit data map(from : values)
  CHECK(values[9] == 0);
#pragma omp target exit data map(from : pointer[8 : 4])
  CHECK(values[9] == 7);
}

struct record {
  int unmapped;
  int count;
  double* data;
};

static void members_keep_alignment_and_host_pointers(void) {
  double data[4] = {1, 2, 3, 4};
  struct record record = {5, 4, data};
  uintptr_t misalignment = 1;
#pragma omp target map(record.count, record.data, record.data[1 : 2]) map(from : misalignment)
  {
    misalignment = (uintptr_t)&record.data % sizeof record.data;
    record.data[2] += record.data[1] * record.count;
    record.count = 9;
  }
  CHECK(misalignment == 0 && record.data == data && record.count == 9 && data[2] == 11);
}

static void earlier_members_join_later_ones(void) {
  struct {
    int first, skipped[3], third, last;
  } whole = {1, {0}, 20, 300};
#pragma omp target data map(whole.third, whole.last)
  {
#pragma omp target map(whole.first)
    whole.last += whole.first++ + whole.third;
    CHECK(whole.first == 2 && !present(&whole.first) && present(&whole.third));
  }
  CHECK(whole.last == 321);
}

void* llvm_omp_target_lock_mem(void* host, size_t bytes, int device);
void llvm_omp_target_unlock_mem(void* host, int device);

static void locked_memory(void) {
  enum { COUNT = 1 << 16 };
  const int device = omp_get_default_device();
  int* values = calloc(COUNT + 1, sizeof *values);
  for (int round = 1; round <= 2; round++) {
    int* locked = llvm_omp_target_lock_mem(values, COUNT * sizeof *values, device);
    CHECK(locked && llvm_omp_target_lock_mem(values + 8, 8, device) == locked + 8);
    CHECK(!llvm_omp_target_lock_mem(values + COUNT - 1, 8, device));
    llvm_omp_target_unlock_mem(values + 8, device);
#pragma omp target map(values[0 : COUNT]) is_device_ptr(locked)
    values[COUNT - 1] = locked[COUNT - 1] + 1;
    llvm_omp_target_unlock_mem(values, device);
    CHECK(values[COUNT - 1] == round);
  }
  free(values);
}

static void device_addresses(void) {
  int values[8] = {0};
  int* pointer = values;
  const char* mapped;
#pragma omp target data map(tofrom : pointer[2 : 4]) use_device_ptr(pointer)
  {
    mapped = omp_get_mapped_ptr(&values[2], omp_get_default_device());
    CHECK(mapped == (char*)&pointer[2] && pointer != values);
#pragma omp target is_device_ptr(pointer)
    pointer[3] = 6;
  }
  CHECK(values[3] == 6);
#pragma omp target data map(to : values)
  {
    mapped = omp_get_mapped_ptr(values, omp_get_default_device());
#pragma omp target data use_device_addr(values)
    CHECK(mapped == (char*)values);
  }
}

int linked[4];
#pragma omp declare target link(linked)
int* resident_pointer;
#pragma omp declare target to(resident_pointer)

#pragma omp begin declare target
static int read_globals(void) { return linked[1] + resident_pointer[1]; }
#pragma omp end declare target

static void globals(void) {
  int section[2];
  resident_pointer = section;
#pragma omp target data map(alloc : resident_pointer[0 : 2]) use_device_ptr(resident_pointer)
  CHECK(resident_pointer != section);
  CHECK(!present(section));

  for (int round = 1; round <= 2; round++) {
    int values[2][2] = {{0, 10}, {0, 20}}, seen = 0;
    linked[1] = round;
    resident_pointer = values[round - 1];
#pragma omp target map(to : linked, resident_pointer[0 : 2]) map(from : seen)
    seen = read_globals();
    CHECK(seen == 11 * round && !present(linked));
  }
}

/* The pointer is attached in passing, and twice given up before any kernel has seen it. */
static void pointer_with_its_section(void) {
  int values[3] = {10, 20, 30}, seen = 0, *pointer, **address = &pointer;
  for (int round = 0; round < 3; round++) {
    pointer = &values[round];
#pragma omp target enter data map(alloc : pointer, pointer[0 : 1])
    if (round == 2) {
#pragma omp target update to(values[2 : 1])
#pragma omp target map(from : seen)
      seen = **address;
    }
#pragma omp target exit data map(release : pointer, pointer[0 : 1])
  }
  CHECK(seen == 30 && !present(&values[2]));
}

/* Each element that the update brings back is 1. */
static int grid[6][8];

static void mark_on_device(void) {
  memset(grid, 0, sizeof grid);
#pragma omp target map(always, to : grid)
  for (int i = 0; i < 48; i++) grid[i / 8][i % 8] = 1;
}

static void strided_update(void) {
#pragma omp target data map(alloc : grid)
  {
    mark_on_device();
#pragma omp target update from(grid[0 : 3 : 2][0 : 3 : 3])
    for (int i = 0; i < 48; i++) CHECK(grid[i / 8][i % 8] == (i / 8 % 2 == 0 && i % 8 % 3 == 0));
  }
}

static void strided_update_with_lower_bounds(void) {
#pragma omp target data map(alloc : grid)
  {
    mark_on_device();
#pragma omp target update from(grid[1 : 2][1 : 4 : 2])
    for (int i = 0; i < 48; i++) CHECK(grid[i / 8][i % 8] == ((i / 8 == 1 || i / 8 == 2) && i % 2 == 1));
    mark_on_device();
#pragma omp target update from(grid[0 : 2 : 4][2 : 3])
    for (int i = 0; i < 48; i++) CHECK(grid[i / 8][i % 8] == (i / 8 % 4 == 0 && i % 8 >= 2 && i % 8 < 5));
  }
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "beyond-llvm")) {
    earlier_members_join_later_ones();
    locked_memory();
    strided_update_with_lower_bounds();
    return 0;
  }
  hold_outlasts_delete();
  hold_keeps_an_association();
  pointer_below_its_section();
  members_keep_alignment_and_host_pointers();
  device_addresses();
  globals();
  pointer_with_its_section();
  strided_update();
}
