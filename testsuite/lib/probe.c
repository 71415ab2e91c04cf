/* If a compiler cannot build this for a device, it has no offload support for it. */
int main(void) {
  int status = 1;
#pragma omp target map(from : status)
  status = 0;
  return status;
}
