/* The `interop` construct: its properties, and foreign work in its stream between two `nowait` regions. */
/* { dg-do run } */
/* { dg-require { (gcc >= 15 || clang) && !host && !stock } } */
/* { dg-loadable-library support/hip.c } */
/* { dg-set-target-env-var HIP_RUNTIME_LIB absent } */
/* { dg-case native } */
/* { dg-case hip { amdgcn } } */
/* { dg-output "^created on 3\nsynchronised from 1\ndestroyed\n" } */
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <stdint.h>

#include "check.h"

/* The compilers' headers differ in this type, and Clang's lacks HSA's number. */
#ifdef __clang__
typedef int outcome;
#else
typedef omp_interop_rc_t outcome;
#endif
enum { RUNTIME_HSA = 7 };

static void check_common_properties(omp_interop_t object, int runtime, const char* name, const char* vendor) {
  outcome got = omp_irc_other;
  CHECK(omp_get_interop_int(object, omp_ipr_fr_id, &got) == runtime && got == omp_irc_success);
  CHECK(strcmp(omp_get_interop_str(object, omp_ipr_fr_name, &got), name) == 0);
  CHECK(strcmp(omp_get_interop_str(object, omp_ipr_vendor_name, &got), vendor) == 0);
  CHECK(omp_get_interop_int(object, omp_ipr_device_num, &got) == omp_get_default_device());
  CHECK(omp_get_interop_ptr(object, omp_ipr_vendor, &got) == NULL && got == omp_irc_type_int);
  CHECK(omp_get_interop_int(object, omp_ipr_fr_name, &got) == 0 && got == omp_irc_type_str);
  CHECK(omp_get_interop_ptr(object, omp_ipr_platform, &got) == NULL && got == omp_irc_no_value);
  CHECK(omp_get_interop_int(object, (omp_interop_property_t)-10, &got) == 0 && got == omp_irc_out_of_range);
  CHECK(omp_get_interop_int(omp_interop_none, omp_ipr_fr_id, &got) == 0 && got == omp_irc_empty);
  CHECK(strcmp(omp_get_interop_name(object, omp_ipr_targetsync), "targetsync") == 0);
  CHECK(strstr(omp_get_interop_rc_desc(object, omp_irc_type_ptr), "omp_get_interop_ptr") != NULL);
}

#define FOREIGN(library, name, type) ((type)dlsym(dlopen(library, RTLD_LAZY), #name))
#define HSA(name) FOREIGN("libhsa-runtime64.so.1", name, __typeof__(&(name)))

/* Copies one word to the next, in a CUDA stream. */
static void copy_with_cuda(omp_interop_t object, int* words) {
  check_common_properties(object, omp_ifr_cuda, "cuda", "nvidia");
  CHECK(strcmp(omp_get_interop_type_desc(object, omp_ipr_targetsync), "cudaStream_t") == 0);
  CHECK(FOREIGN("libcuda.so.1", cuMemcpyDtoDAsync_v2, int (*)(void*, void*, size_t, void*))(
            words + 1, words, sizeof *words, omp_get_interop_ptr(object, omp_ipr_targetsync, NULL)) == 0);
}

/* The same through ROCr, with a packet in the queue whose signal shows whether `use` waited. */
static hsa_signal_t copy_with_hsa(omp_interop_t object, int* words) {
  check_common_properties(object, RUNTIME_HSA, "hsa", "amd");
  hsa_device_type_t type = HSA_DEVICE_TYPE_CPU;
  HSA(hsa_agent_get_info)(*(hsa_agent_t*)omp_get_interop_ptr(object, omp_ipr_device, NULL), HSA_AGENT_INFO_DEVICE,
                          &type);
  CHECK(type == HSA_DEVICE_TYPE_GPU);
  CHECK(HSA(hsa_memory_copy)(words + 1, words, sizeof *words) == HSA_STATUS_SUCCESS);

  hsa_queue_t* queue = omp_get_interop_ptr(object, omp_ipr_targetsync, NULL);
  const uint64_t index = HSA(hsa_queue_add_write_index_relaxed)(queue, 1);
  hsa_barrier_and_packet_t* packet = (hsa_barrier_and_packet_t*)queue->base_address + index % queue->size;
  memset(packet->dep_signal, 0, sizeof packet->dep_signal);
  hsa_signal_t done;
  HSA(hsa_signal_create)(1, 0, NULL, &done);
  packet->completion_signal = done;
  /* No doorbell is rung, so the packet runs only if `use` sends one of its own behind it. */
  __atomic_store_n(&packet->header, HSA_PACKET_TYPE_BARRIER_AND, __ATOMIC_RELEASE);
  return done;
}

int main(int argc, char** argv) {
  require_device();
  omp_interop_t object = omp_interop_none;
  if (is_case(argc, argv, "hip")) {
    setenv("HIP_RUNTIME_LIB", "./libhip.so", 1);
#pragma omp interop init(targetsync : object)
    check_common_properties(object, omp_ifr_hip, "hip", "amd");
    CHECK(omp_get_interop_int(object, omp_ipr_device, NULL) == 3);
    CHECK(omp_get_interop_ptr(object, omp_ipr_device_context, NULL) != NULL);
#pragma omp interop destroy(object)
    return 0;
  }

  int* words = omp_target_alloc(2 * sizeof *words, omp_get_default_device());
  int seen = 0;
#pragma omp interop init(target, targetsync : object)
#pragma omp target nowait is_device_ptr(words) depend(out : words)
  for (int i = 0; i <= 20000; i++) ((volatile int*)words)[0] = i;
#pragma omp interop use(object) depend(in : words)

  hsa_signal_t done = {0};
  if (omp_get_interop_int(object, omp_ipr_fr_id, NULL) == RUNTIME_HSA)
    done = copy_with_hsa(object, words);
  else
    copy_with_cuda(object, words);
#pragma omp interop use(object) nowait depend(inout : words)
#pragma omp target nowait is_device_ptr(words) map(from : seen) depend(in : words)
  seen = words[1] + 1;
#pragma omp taskwait
  CHECK(seen == 20001);
  CHECK(done.handle == 0 || HSA(hsa_signal_load_scacquire)(done) == 0);
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
}
