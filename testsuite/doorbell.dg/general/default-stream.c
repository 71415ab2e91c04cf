/* A construct runs after whatever the program has put on CUDA's default stream, as in cublasDgemm followed by `target
   update from`. The driver is opened at run time, so that this builds with no CUDA toolkit. */
/* { dg-do run } */
/* LLVM's runtime makes no such promise. */
/* { dg-require { gcc && nvptx } } */
#include <dlfcn.h>

#include "check.h"

/* Stores its second argument through its first, after some 20 ms. */
static const char slow_store[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry slow_store(.param .u64 to, .param .u32 value) {\n"
    "  .reg .u64 %start, %now, %address; .reg .u32 %value; .reg .pred %early;\n"
    "  mov.u64 %start, %clock64;\n"
    "wait:\n"
    "  mov.u64 %now, %clock64;\n"
    "  sub.u64 %now, %now, %start;\n"
    "  setp.lt.u64 %early, %now, 30000000;\n"
    "  @%early bra wait;\n"
    "  ld.param.u64 %address, [to];\n"
    "  ld.param.u32 %value, [value];\n"
    "  st.u32 [%address], %value;\n"
    "  ret;\n"
    "}\n";

static void *driver, *kernel;

#define CUDA(name, parameters, ...) CHECK(((int(*) parameters)dlsym(driver, #name))(__VA_ARGS__) == 0)

/* Uses the primary context, as the CUDA runtime and its libraries do. */
static void start_cuda(void) {
  int device = 0;
  void *context = NULL, *module = NULL;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  CHECK(driver);
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuDeviceGet, (int*, int), &device, 0);
  CUDA(cuDevicePrimaryCtxRetain, (void**, int), &context, device);
  CUDA(cuCtxSetCurrent, (void*), context);
  CUDA(cuModuleLoadData, (void**, const void*), &module, slow_store);
  CUDA(cuModuleGetFunction, (void**, void*, const char*), &kernel, module, "slow_store");
}

static void store_slowly(int* mapped, int value) {
#pragma omp target data use_device_ptr(mapped)
  {
    void* arguments[] = {(void*)&mapped, &value};
    CUDA(cuLaunchKernel, (void*, int, int, int, int, int, int, int, void*, void**, void**), kernel, 1, 1, 1, 1, 1, 1, 0,
         NULL, arguments, NULL);
  }
}

int main(void) {
  start_cuda();
  require_device();
  int x = 0, seen = 0;
#pragma omp target enter data map(to : x)

  store_slowly(&x, 1);
#pragma omp target update from(x)
  CHECK(x == 1);

  store_slowly(&x, 2);
#pragma omp target map(to : x) map(from : seen)
  seen = x;
  CHECK(seen == 2);

  store_slowly(&x, 3);
  seen = 0;
#pragma omp target teams distribute parallel for map(to : x) reduction(+ : seen)
  for (int i = 0; i < 10000; i++) seen += x;
  CHECK(seen == 30000);

  store_slowly(&x, 4);
#pragma omp target map(to : x) map(from : seen) nowait
  seen = x;
#pragma omp taskwait
  CHECK(seen == 4);

  /* Our copy must land on top of the kernel's store, not under it. */
  store_slowly(&x, 5);
  x = 6;
#pragma omp target update to(x)
  CUDA(cuStreamSynchronize, (void*), NULL);
#pragma omp target update from(x)
  CHECK(x == 6);

  store_slowly(&x, 7);
#pragma omp target exit data map(from : x)
  CHECK(x == 7);
}
