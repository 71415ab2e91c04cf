// What every OpenMP kernel of GCC's gains, whichever runtime it is on: a named cause for each way to die, and teams
// that start without the device's `malloc`, whose one lock they would all queue for.
#include "plugin/device/gcc_abi.h"

namespace doorbell::device {
namespace {

/// Holds libgomp's record of a team of 32.
constexpr uint32_t arena_bytes = 10 * 1024;
struct alignas(16) Arena {
  char bytes[arena_bytes];
};

DEFINE_SHARED DEVICE_SHARED Arena arena;
DEFINE_SHARED DEVICE_SHARED uint32_t arena_used;
DEFINE_SHARED DEVICE_SHARED uint32_t kernel_number;
DEFINE_SHARED DEVICE_SHARED uint64_t stack_floors[32];

}  // namespace

extern "C" {

void* malloc(uint64_t bytes);
void free(void* memory);

/// Set by the host.
Incident* doorbell_incident;

[[noreturn, gnu::noinline]] static void die(Incident::Kind kind, int32_t status) {
  store_through(&doorbell_incident->kernel, generic(kernel_number));
  store_through(&doorbell_incident->status, status);
  store_through(&doorbell_incident->kind, kind);
  fence_system();
  __builtin_trap();
}

void doorbell_enter_kernel(uint32_t kernel, uint64_t stack_floor) {
  kernel_number = kernel;
  stack_floors[warp()] = stack_floor;
}

/// Inside `simd` the stack is the lane's own local memory.
void doorbell_check_stack(uint64_t pointer) {
  if (pointer < stack_floors[warp()] && !__nvvm_isspacep_local(reinterpret_cast<void*>(pointer)))
    die(Incident::stack_overflow, 0);
}

void doorbell_abort() { die(Incident::aborted, 0); }
void doorbell_exit(int32_t status) { die(Incident::exited, status); }

/// Comes before the block's first barrier, and so before any allocation.
void doorbell_enter_gcc_runtime(uint32_t kernel, uint64_t stack_bytes) {
  arena_used = 0;
  doorbell_enter_kernel(kernel, __nvptx_stacks[warp()] - stack_bytes);
}

/// For what cannot outlive the kernel. As with `malloc`, one lane calls for its warp.
void* doorbell_arena_malloc(uint64_t bytes) {
  const uint64_t rounded = (bytes + alignof(Arena) - 1) & ~(alignof(Arena) - 1);
  if (load_fresh(&generic(arena_used)) + rounded <= arena_bytes) {
    const uint32_t offset = __atomic_fetch_add(&generic(arena_used), rounded, __ATOMIC_RELAXED);
    if (offset + rounded <= arena_bytes) return generic(arena).bytes + offset;
  }
  return malloc(bytes);
}

void doorbell_arena_free(void* memory) {
  if (!__nvvm_isspacep_shared(memory)) free(memory);
}
}

}  // namespace doorbell::device
