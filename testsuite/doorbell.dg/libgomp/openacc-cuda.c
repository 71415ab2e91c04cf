/* The program's own CUDA work shares a context and streams with OpenACC's queues. The driver is opened at run time, so
   that this builds with no CUDA toolkit. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
/* { dg-options "-fno-openmp -fopenacc" } */
#include <dlfcn.h>

#include "support/openacc-check.h"

enum { N = 1 << 22 };
static int values[N];
static void* driver;

#define CUDA(name, parameters, ...) CHECK(((int(*) parameters)dlsym(driver, #name))(__VA_ARGS__) == 0)

/* Regions and the program's own copies take turns on one stream, with no wait between them. */
static void take_turns(int queue, void* stream) {
  int* const spare = acc_malloc(sizeof values);
#pragma acc data copyout(values)
  {
    void* const mapped = acc_deviceptr(values);
    CUDA(cuMemsetD32Async, (void*, unsigned, size_t, void*), mapped, queue, N, stream);
    for (int round = 0; round < 10; round++) {
#pragma acc parallel loop deviceptr(spare) async(queue)
      for (int i = 0; i < N; i++) spare[i] = values[i] + 1;
      CUDA(cuMemcpyDtoDAsync_v2, (void*, void*, size_t, void*), mapped, spare, sizeof values, stream);
    }
#pragma acc wait(queue) async(9)
#pragma acc parallel loop async(9)
    for (int i = 0; i < N; i++) values[i] *= 2;
#pragma acc wait(9)
  }
  for (int i = 0; i < N; i++) CHECK(values[i] == 2 * (queue + 10));
  acc_free(spare);
}

int main(void) {
  acc_init(acc_device_nvidia);
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  CHECK(driver);
  void *context = NULL, *own_stream = NULL;
  int device = -1;
  CUDA(cuCtxGetCurrent, (void**), &context);
  CUDA(cuCtxGetDevice, (int*), &device);
  CHECK(context && context == acc_get_current_cuda_context() && device == *(int*)acc_get_current_cuda_device());
  require_openacc_device();

  CUDA(cuStreamCreate, (void**, unsigned), &own_stream, 0);
  CHECK(acc_set_cuda_stream(1, own_stream) && acc_get_cuda_stream(1) == own_stream);
  take_turns(1, own_stream);

  /* A queue exists from its first use. */
  acc_wait_async(1, 2);
  CHECK(acc_get_cuda_stream(2));
  take_turns(2, acc_get_cuda_stream(2));

  acc_shutdown(acc_device_nvidia);
  CUDA(cuCtxGetCurrent, (void**), &context);
  CHECK(!context);
}
