#include <openacc.h>

/* Has no region, so it registers no image. */
int copy_in(int* value) { return acc_copyin(value, sizeof *value) != value; }
