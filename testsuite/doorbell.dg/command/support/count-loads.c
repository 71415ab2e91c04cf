/* Linked with the watched ROCr, it says at exit how many code objects ROCr was given. */
#include <stdio.h>

#include "../../amd/support/watched-rocr.h"

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "%ld code objects\n", watched_calls("code_object_reader_create"));
}
