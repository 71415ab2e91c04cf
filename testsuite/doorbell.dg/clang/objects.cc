/* C++ objects on the device: user-defined mappers, lambdas, and constructors that run before the first region. */
/* { dg-do run } */
/* LLVM 19's own runtime may read its packed firstprivate data after freeing it, unless it copies at once. */
/* { dg-set-target-env-var LIBOMPTARGET_AMDGPU_MAX_ASYNC_COPY_BYTES 0 } */
/* { dg-require { clang } } */
#include "check.h"

struct Vector {
  int length;
  double* data;
};
#pragma omp declare mapper(Vector vector) map(vector, vector.data[0 : vector.length])

struct Pair {
  long unmapped;
  Vector first, second;
};
#pragma omp declare mapper(both : Pair pair) map(pair.first, pair.second)

static void mappers() {
  double storage[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
  Vector vectors[3] = {{4, storage[0]}, {2, storage[1]}, {4, storage[2]}};
#pragma omp target map(tofrom : vectors[0 : 3])
  for (Vector& vector : vectors) vector.data[vector.length - 1] *= 2;
  CHECK(storage[0][3] == 8 && storage[1][1] == 12 && storage[2][3] == 24 && vectors[1].data == storage[1]);

  Pair pair{0, vectors[0], vectors[2]};
#pragma omp target enter data map(mapper(both), to : pair)
  storage[2][0] = 100;
#pragma omp target update to(mapper(both) : pair)
#pragma omp target map(mapper(both), alloc : pair)
  pair.first.data[0] += pair.second.data[0];
  CHECK(storage[0][0] == 1);
#pragma omp target exit data map(mapper(both), from : pair)
  CHECK(storage[0][0] == 101 && pair.first.data == storage[0]);
  CHECK(!omp_target_is_present(storage[0], omp_get_default_device()));
}

template <class Body>
static void copy_and_run(Body body) {
#pragma omp target firstprivate(body)
  body();
}

template <class Body>
static void map_and_run(Body body) {
#pragma omp target
  body();
}

static void lambdas() {
  int counter = 1, values[2] = {10, 20};
  int* pointer = values;
#pragma omp target data map(tofrom : counter, values)
  {
    const auto body = [&counter, pointer] { counter += pointer[1]++; };
    copy_and_run(body);
    map_and_run(body);
    CHECK(counter == 1 && values[1] == 20);
  }
  CHECK(counter == 42 && values[1] == 22);
}

#pragma omp begin declare target
volatile int steps;
struct Step {
  Step() : place(steps = steps + 1) {}
  int place;
};
[[gnu::init_priority(300)]] Step second;
[[gnu::init_priority(200)]] Step first;
Step last;
#pragma omp end declare target

static void constructors() {
  int seen = 0;
#pragma omp target map(from : seen)
  seen = 100 * first.place + 10 * second.place + last.place;
  CHECK(seen == 123);
}

int main() {
  require_device();
  constructors();
  mappers();
  lambdas();
}
