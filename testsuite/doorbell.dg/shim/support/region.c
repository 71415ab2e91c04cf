/* Calls nothing that only libgomp defines. */
int on_device(void) {
  int unchanged = 1;
#pragma omp target map(to : unchanged)
  unchanged = 0;
  return unchanged;
}
