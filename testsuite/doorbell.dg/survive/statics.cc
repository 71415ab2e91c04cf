// A static object maps its data and sets a device variable as it is constructed, and `main` finds both on the device.
// { dg-do run }
// Without the shim, GCC registers the image only after the constructors.
// { dg-require { full } }
// { dg-output "^6 on the device\n$" }
#include "check.h"

#pragma omp declare target
int scale;
#pragma omp end declare target

static struct Table {
  Table() {
    int* const own = values;
    scale = 3;
#pragma omp target update to(scale)
#pragma omp target enter data map(alloc : own[0 : 2])
#pragma omp target map(alloc : own[0 : 2])
    own[1] = omp_is_initial_device() ? -1 : 2;
  }

  int values[2] = {};
} table;

int main() {
  require_device();
  int* values = table.values;
  int product = 0;
#pragma omp target map(alloc : values[0 : 2]) map(from : product)
  product = values[1] * scale;
  CHECK(values[1] == 0);
  printf("%d on the device\n", product);
}
