/* Low-latency memory on the device, and pinned and managed memory that both sides use at one address. */
/* { dg-do run } */
/* { dg-require { gcc >= 14 && !stock } } */
#include "check.h"

#pragma omp requires dynamic_allocators

static void check_low_latency(void) {
  int sum = 0;
#pragma omp target map(tofrom : sum)
  {
    const omp_alloctrait_t traits[] = {{omp_atk_fallback, omp_atv_null_fb}, {omp_atk_access, omp_atv_cgroup}};
    const omp_allocator_handle_t allocator = omp_init_allocator(omp_low_lat_mem_space, 2, traits);
    int* const values = omp_alloc(64 * sizeof(int), allocator);
    if (values) {
#pragma omp parallel for num_threads(4)
      for (int i = 0; i < 64; i++) values[i] = i;
      for (int i = 0; i < 64; i++) sum += values[i];
    }
    omp_free(values, allocator);
    omp_destroy_allocator(allocator);
  }
  CHECK(sum == 63 * 32);
}

#if __GNUC__ >= 16
static void check_shared_with_the_host(omp_allocator_handle_t allocator) {
  int* const value = omp_alloc(sizeof(int), allocator);
  CHECK(value && omp_target_is_accessible(value, sizeof(int), omp_get_default_device()));
  *value = 20;
#pragma omp target is_device_ptr(value)
  *value += 1;
  CHECK(*value == 21);
  omp_free(value, allocator);
}
#endif

int main(void) {
  require_device();
  check_low_latency();
#if __GNUC__ >= 16
  check_shared_with_the_host(ompx_gnu_pinned_mem_alloc);
  check_shared_with_the_host(ompx_gnu_managed_mem_alloc);
  void* const on_device = omp_target_alloc(100, omp_get_default_device());
  CHECK(omp_target_is_accessible(on_device, 100, omp_get_default_device()));
#endif
}
