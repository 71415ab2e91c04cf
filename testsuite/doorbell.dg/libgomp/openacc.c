/* OpenACC's launches, properties, shutdown, and the mistakes that a plugin can catch. */
/* { dg-do run } */
/* { dg-require gcc } */
/* { dg-options "-fno-openmp -fopenacc" } */
/* { dg-case launches } */
/* { dg-case default-gangs { !stock } } */
/* { dg-set-target-env-var GOMP_OPENACC_DIM "3::" } */
/* { dg-set-target-env-var GOMP_DEBUG 1 } */
/* { dg-output "launch gangs=3, workers=1," } */
/* { dg-case null-host { !stock } } */
/* { dg-shouldfail "copies from a null pointer" } */
/* { dg-output "doorbell: invalid host address" } */
/* { dg-case overrun { !stock } } */
/* { dg-shouldfail "copies past the allocation" } */
/* { dg-output "doorbell: invalid size: a copy of 4096 bytes" } */
/* { dg-case bad-free { !stock } } */
/* { dg-shouldfail "frees the middle of an allocation" } */
/* { dg-output "invalid device address.*error in freeing" } */
#include "support/openacc-check.h"

enum { N = 1000 };
static int values[N];

static void check_launches(void) {
  long sum = 0;
  const int offset = 5;
#pragma acc parallel loop gang worker vector copyout(values) reduction(+ : sum)
  for (int i = 0; i < N; i++) sum += values[i] = i + offset;
  CHECK(sum == N * (N - 1) / 2 + N * offset && values[N - 1] == N - 1 + offset);

  int gangs = 0;
#pragma acc parallel num_gangs(7) reduction(+ : gangs)
  gangs += 1;
  CHECK(gangs == 7);
}

static void check_properties(void) {
  const acc_device_t type = acc_get_device_type();
  const size_t memory = acc_get_property(0, type, acc_property_memory);
  CHECK(memory > 0 && acc_get_property(0, type, acc_property_free_memory) <= memory);
  CHECK(*acc_get_property_string(0, type, acc_property_name) && *acc_get_property_string(0, type, acc_property_vendor));
  CHECK(*acc_get_property_string(0, type, acc_property_driver));
}

int main(int argc, char** argv) {
  require_openacc_device();
  char* const block = acc_malloc(1024);
  static char host[4096];
  if (is_case(argc, argv, "null-host")) acc_memcpy_to_device(block, NULL, 1024);
  if (is_case(argc, argv, "overrun")) acc_memcpy_to_device(block, host, sizeof host);
  acc_free(is_case(argc, argv, "bad-free") ? block + 512 : block);

  if (is_case(argc, argv, "default-gangs")) {
#pragma acc parallel loop gang num_workers(1) copyout(values)
    for (int i = 0; i < N; i++) values[i] = i;
    return 0;
  }

  check_launches();
  check_properties();
  const acc_device_t type = acc_get_device_type();
  acc_shutdown(type);
  acc_init(type);
  require_openacc_device();
  check_launches();
}
