/* Says where a region ran. With -DLIBRARY it is that function alone, and with -DUSES_LIBRARY it asks the library too.
 */
#include <omp.h>
#include <stdio.h>

#ifdef LIBRARY
#pragma omp declare target
int library_runs = 0;
#pragma omp end declare target
long step = 1;
#pragma omp declare target link(step)

const char* library_place(void) {
  int on_host = 1;
#pragma omp target enter data map(to : step)
#pragma omp target map(from : on_host)
  {
    on_host = omp_is_initial_device();
    library_runs += step;
  }
#pragma omp target update from(library_runs)
  return on_host ? "host" : "device";
}
#else
extern int library_runs;
const char* library_place(void);

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  printf("%s of %d\n", on_host ? "host" : "device", omp_get_num_devices());
#ifdef USES_LIBRARY
  library_place();
  const char* const place = library_place();
  printf("library: %s, %d runs\n", place, library_runs);
#endif
}
#endif
