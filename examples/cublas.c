/* cuBLAS multiplies two matrices on an interop object's stream, between the `nowait` region that fills them and the one
   that checks the product. It needs GCC 15 or later, or Clang.

   doorbell cc --arch=sm_80 -- gcc -O2 -fopenmp cublas.c -L/usr/local/cuda/lib64 -lcublas
   doorbell run ./a.out */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

/* From cublas_v2.h, which only NVIDIA's toolkit has. */
typedef struct cublasContext* cublasHandle_t;
int cublasCreate_v2(cublasHandle_t* handle);
int cublasDestroy_v2(cublasHandle_t handle);
int cublasSetStream_v2(cublasHandle_t handle, void* stream);
int cublasDgemm_v2(cublasHandle_t handle, int transpose_a, int transpose_b, int m, int n, int k, const double* alpha,
                   const double* a, int lda, const double* b, int ldb, const double* beta, double* c, int ldc);

enum { N = 2048, ELEMENTS = N * N };

static void require(int succeeded, const char* what) {
  if (succeeded) return;
  fprintf(stderr, "%s failed\n", what);
  exit(1);
}

int main(void) {
  omp_interop_t cuda = omp_interop_none;
#pragma omp interop init(targetsync : cuda)
  require(cuda != omp_interop_none && omp_get_interop_int(cuda, omp_ipr_fr_id, NULL) == omp_ifr_cuda, "finding CUDA");
  cublasHandle_t blas;
  require(cublasCreate_v2(&blas) == 0, "cublasCreate");
  require(cublasSetStream_v2(blas, omp_get_interop_ptr(cuda, omp_ipr_targetsync, NULL)) == 0, "cublasSetStream");

  const int device = omp_get_default_device();
  double* a = omp_target_alloc(3 * sizeof(double[ELEMENTS]), device);
  require(a != NULL, "omp_target_alloc");
  double *b = a + ELEMENTS, *c = b + ELEMENTS;

  /* By columns: every element of `a` is its row's number, and every element of `b` its column's. */
#pragma omp target teams distribute parallel for simd is_device_ptr(a, b, c) nowait depend(out : a)
  for (int i = 0; i < ELEMENTS; i++) {
    const int row = i % N, column = i / N;
    a[i] = row, b[i] = column, c[i] = -1;
  }

  /* What the stream is given from here on follows that region... */
#pragma omp interop use(cuda) depend(in : a)
  const double one = 1, zero = 0;
  require(cublasDgemm_v2(blas, 0, 0, N, N, N, &one, a, N, b, N, &zero, c, N) == 0, "cublasDgemm");
  /* ...and whatever depends on this follows the stream. */
#pragma omp interop use(cuda) nowait depend(out : c)

  long right = 0;
#pragma omp target teams distribute parallel for simd is_device_ptr(c) reduction(+ : right) nowait depend(in : c)
  for (int i = 0; i < ELEMENTS; i++) {
    const int row = i % N, column = i / N;
    right += c[i] == (double)N * row * column;
  }
#pragma omp taskwait

  cublasDestroy_v2(blas);
#pragma omp interop destroy(cuda)
  omp_target_free(a, device);
  printf("%ld of the product's %d elements are right.\n", right, ELEMENTS);
  return right != ELEMENTS;
}
