/* Stands between a plugin and ROCr, as HSA_RUNTIME_LIB, to count calls and to make one of them fail. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Calls so far to the functions whose names contain `part`. */
long watched_calls(const char* part);
/* Signals, queues, allocations, readers and executables that exist now. */
long watched_objects(void);
/* Makes the `count`th call from now that returns a status fail; 0 makes none. Of a loop over one function, only the
   first 16 calls count. */
void watched_fail_at(long count);
/* The function that was made to fail, or null if its turn has not come. */
const char* watched_failure(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
