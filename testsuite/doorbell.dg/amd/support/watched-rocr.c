#include "watched-rocr.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind { NO_STATUS, STATUS, CREATES, DESTROYS };

/* Whatever Doorbell's back end or GCC's plugin asks for. */
/* clang-format off */
#define FUNCTIONS(F) \
  F(CREATES, amd_memory_pool_allocate) F(DESTROYS, amd_memory_pool_free) \
  F(CREATES, memory_allocate) F(DESTROYS, memory_free) \
  F(CREATES, amd_signal_create) F(CREATES, signal_create) F(DESTROYS, signal_destroy) \
  F(CREATES, amd_interop_map_buffer) F(DESTROYS, amd_interop_unmap_buffer) \
  F(CREATES, queue_create) F(DESTROYS, queue_destroy) \
  F(CREATES, code_object_reader_create_from_memory) F(DESTROYS, code_object_reader_destroy) \
  F(CREATES, executable_create) F(CREATES, executable_create_alt) F(DESTROYS, executable_destroy) \
  F(STATUS, init) F(STATUS, system_get_info) F(STATUS, iterate_agents) F(STATUS, agent_get_info) \
  F(STATUS, agent_iterate_isas) F(STATUS, isa_get_info_alt) F(STATUS, agent_iterate_regions) \
  F(STATUS, region_get_info) F(STATUS, amd_agent_iterate_memory_pools) F(STATUS, amd_agent_memory_pool_get_info) \
  F(STATUS, amd_memory_pool_get_info) F(STATUS, amd_register_system_event_handler) \
  F(STATUS, amd_agents_allow_access) F(STATUS, memory_assign_agent) F(STATUS, amd_pointer_info) \
  F(STATUS, amd_svm_attributes_get) F(STATUS, amd_svm_attributes_set) F(STATUS, amd_memory_lock) \
  F(STATUS, amd_memory_unlock) F(STATUS, memory_copy) F(STATUS, amd_memory_async_copy) \
  F(STATUS, amd_memory_async_copy_rect) F(STATUS, amd_memory_fill) \
  F(STATUS, amd_profiling_set_profiler_enabled) F(STATUS, amd_profiling_async_copy_enable) \
  F(STATUS, amd_profiling_get_dispatch_time) F(STATUS, amd_profiling_get_async_copy_time) \
  F(STATUS, code_object_deserialize) F(STATUS, executable_load_code_object) \
  F(STATUS, executable_load_agent_code_object) F(STATUS, executable_global_variable_define) \
  F(STATUS, executable_freeze) F(STATUS, executable_get_symbol) F(STATUS, executable_get_symbol_by_name) \
  F(STATUS, executable_iterate_symbols) F(STATUS, executable_symbol_get_info) \
  F(NO_STATUS, status_string) F(NO_STATUS, signal_load_acquire) F(NO_STATUS, signal_wait_acquire) \
  F(NO_STATUS, signal_store_relaxed) F(NO_STATUS, signal_store_release) F(NO_STATUS, signal_store_screlease) \
  F(NO_STATUS, queue_add_write_index_release) F(NO_STATUS, queue_store_write_index_screlease) \
  F(NO_STATUS, queue_load_read_index_acquire) F(NO_STATUS, queue_load_read_index_relaxed) \
  F(NO_STATUS, queue_load_write_index_relaxed) F(NO_STATUS, signal_wait_scacquire) \
  F(NO_STATUS, queue_load_read_index_scacquire) F(NO_STATUS, queue_add_write_index_screlease)
/* clang-format on */

/* Every argument and result of these is a word or less, and none has more than ten. */
typedef long (*entry_point)(long, long, long, long, long, long, long, long, long, long);

struct function {
  const char* name;
  enum kind kind;
  entry_point real;
  atomic_long calls;
};

#define INDEX(kind, name) index_##name,
#define ROW(kind, name) {"hsa_" #name, kind, NULL, 0},
enum { FUNCTIONS(INDEX) function_count };
static struct function functions[] = {FUNCTIONS(ROW)};

static atomic_long objects, countdown;
static const char* _Atomic failure;

__attribute__((constructor)) static void open_rocr(void) {
  void* rocr = dlopen("libhsa-runtime64.so.1", RTLD_LAZY);
  if (rocr == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    abort();
  }
  for (int i = 0; i < function_count; i++) functions[i].real = (entry_point)dlsym(rocr, functions[i].name);
}

/* ROCr calls some of its own functions through us, and asserts that they succeed. */
static _Thread_local int depth;

static int is_its_turn(const struct function* function) {
  static _Thread_local const struct function* previous;
  static _Thread_local int repeats;
  if (depth > 0) return 0;
  repeats = function == previous ? repeats + 1 : 0;
  previous = function;
  if (function->kind == NO_STATUS || repeats >= 16 || countdown == 0) return 0;
  return --countdown == 0;
}

static long call(struct function* function, const long* a) {
  enum { HSA_STATUS_ERROR = 0x1000 };
  function->calls++;
  const int fails = is_its_turn(function);
  if (fails) failure = function->name;
  /* A caller can do nothing about an object that will not go, so it goes all the same. */
  if (fails && function->kind != DESTROYS) return HSA_STATUS_ERROR;

  depth++;
  const long result = function->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]);
  depth--;
  if ((int)result == 0) objects += (function->kind == CREATES) - (function->kind == DESTROYS);
  return fails ? HSA_STATUS_ERROR : result;
}

#define DEFINITION(kind, name)                                                                                   \
  __attribute__((visibility("default"))) long hsa_##name(long a, long b, long c, long d, long e, long f, long g, \
                                                         long h, long i, long j) {                               \
    return call(&functions[index_##name], (long[]){a, b, c, d, e, f, g, h, i, j});                               \
  }
FUNCTIONS(DEFINITION)

long watched_calls(const char* part) {
  long calls = 0;
  for (int i = 0; i < function_count; i++)
    if (strstr(functions[i].name, part) != NULL) calls += functions[i].calls;
  return calls;
}

long watched_objects(void) { return objects; }

void watched_fail_at(long count) {
  failure = NULL;
  countdown = count;
}

const char* watched_failure(void) { return failure; }
