/* OpenMP does not let the host's side of a copy be device memory, but the stock runtimes often do. */
/* { dg-do run } */
/* { dg-require { full } } */
#include "check.h"

static void check_with(int count) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  const size_t bytes = count * sizeof(int);
  int *values = (int*)omp_target_alloc(bytes, device), *copy = (int*)omp_target_alloc(bytes, device);
#pragma omp target teams distribute parallel for is_device_ptr(values)
  for (int i = 0; i < count; i++) values[i] = i;

  int before = 1, after = 1;
#pragma omp target teams distribute parallel for map(tofrom : before, values[0 : count], after)
  for (int i = 0; i < count; i++) values[i] *= before + after;
#pragma omp target enter data map(to : values[0 : count])
#pragma omp target teams distribute parallel for map(tofrom : values[0 : count])
  for (int i = 0; i < count; i++) values[i]++;
#pragma omp target exit data map(from : values[0 : count])
  CHECK(omp_target_memcpy(copy, values, bytes, 0, 0, device, host) == 0);

  int wrong = 0;
#pragma omp target teams distribute parallel for is_device_ptr(copy) reduction(+ : wrong)
  for (int i = 0; i < count; i++) wrong += copy[i] != 2 * i + 1;
  CHECK(wrong == 0);
  omp_target_free(values, device);
  omp_target_free(copy, device);
}

int main(void) {
  require_device();
  check_with(10);
  check_with(5000);
  check_with(50000);
}
