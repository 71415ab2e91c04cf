// The entry points that launch OpenACC regions and drive its asynchronous queues.

#include <algorithm>
#include <vector>

#include "plugin/core/events.h"
#include "plugin/gomp/entry.h"
#include "plugin/gomp/launch.h"
#include "plugin/gomp/plugin_device.h"
#include "plugin/gomp/profiling.h"
#include "plugin/gomp/vendor.h"
#include "plugin/images/gcc_devices.h"

namespace doorbell::gomp {
namespace {

using Geometry = std::array<std::uint32_t, 3>;

/// The construct's gangs, workers and vector length. GOMP_OPENACC_DIM gives defaults for the first two.
Geometry asked_geometry(const unsigned* dimensions) {
  Geometry asked{dimensions[0], dimensions[1], dimensions[2]};
  for (unsigned axis : {0, 1})
    if (asked[axis] == 0) asked[axis] = std::max(libgomp.acc_default_dim(axis), 0);
  return asked;
}

void submit(PluginDevice& device, const Kernel& kernel, const LaunchRequest& request, AsyncQueue* queue) {
  if (queue != nullptr) return queue->launch(kernel, request);
  device.follow_queues();
  copies_since_launch = 0;
  Session session(device.core);
  session.launch(kernel, request);
  session.run();
}

/// `queue` is null for a synchronous region.
void execute(const Region& region, LaunchRequest request, const unsigned* dimensions, AsyncQueue* queue) noexcept {
  must_succeed([&] {
    if (region.kernel == nullptr) fail("the device cannot run {}", *region.mismatch);
    const ConstructScope construct({.nowait = queue != nullptr}, region.device->openmp_number());
    const Kernel& kernel = *region.kernel;
    const Geometry asked = asked_geometry(dimensions);
    const Geometry chosen = kernel.openacc_geometry(asked);
    request.openacc_dimensions = &asked;
    libgomp.debug(0, "  %s_exec: kernel %.*s: launch gangs=%u, workers=%u, vectors=%u\n", vendor.name,
                  static_cast<int>(kernel.name().size()), kernel.name().data(), chosen[0], chosen[1], chosen[2]);

    LaunchProfile profile(kernel.name(), chosen);
    const bool profiled = profiling();
    if (profiled) profile.announce(ProfileEvent::launch_start);
    try {
      submit(*region.device, kernel, request, queue);
    } catch (const DeviceFault& fault) {
      // GCC's testsuite, and scripts written for its plugin, look for the driver's complaint under libgomp's name.
      libgomp.error("%s", fault.what());
      fail("OpenACC region {} has ended the program", kernel.name());
    }
    if (profiled) profile.announce(ProfileEvent::launch_end);
  });
}

/// Up to GCC 12 the table is on the host, and a null entry stands for the host's own word.
void async_exec_gcc12(const Region* region, std::size_t count, void** host, void** device, unsigned* dimensions,
                      void* /*mapping*/, AsyncQueue* queue) {
  auto* const words = static_cast<std::uint64_t*>(__builtin_alloca(count * sizeof(std::uint64_t)));
  for (std::size_t i = 0; i < count; ++i) words[i] = address_of(device[i] != nullptr ? device[i] : host[i]);
  execute(*region, {.arguments = {words, count}}, dimensions, queue);
}

void exec_gcc12(const Region* region, std::size_t count, void** host, void** device, unsigned* dimensions,
                void* mapping) {
  async_exec_gcc12(region, count, host, device, dimensions, mapping, nullptr);
}

void async_exec(const Region* region, std::size_t /*count*/, void** /*host*/, void** table, unsigned* dimensions,
                void* /*mapping*/, AsyncQueue* queue) {
  execute(*region, {.arguments = {}, .argument_table = address_of(table)}, dimensions, queue);
}

void exec(const Region* region, std::size_t count, void** host, void** table, unsigned* dimensions, void* mapping) {
  async_exec(region, count, host, table, dimensions, mapping, nullptr);
}

void async_exec_session(const LaunchSession* session, const Region* region, std::size_t /*count*/, void** /*host*/,
                        unsigned* dimensions, void* /*mapping*/, AsyncQueue* queue) {
  execute(*region, session->request(), dimensions, queue);
}

void exec_session(const LaunchSession* session, const Region* region, std::size_t count, void** host,
                  unsigned* dimensions, void* mapping) {
  async_exec_session(session, region, count, host, dimensions, mapping, nullptr);
}

/// Points to a CUdevice, which is the low half of the handle.
void* current_cuda_device() {
  auto* const handles = static_cast<NativeHandles*>(libgomp.acc_thread());
  return handles != nullptr ? &handles->device : nullptr;
}

void* current_cuda_context() {
  const auto* const handles = static_cast<NativeHandles*>(libgomp.acc_thread());
  return handles != nullptr ? handles->context : nullptr;
}

void* cuda_stream(AsyncQueue* queue) {
  return must_succeed([&] { return queue->lend_stream(); });
}

int set_cuda_stream(AsyncQueue* queue, void* stream) {
  return succeeds([&] { queue->adopt_stream(stream); }) ? 1 : 0;
}

EntryPoint for_cuda(EntryPoint entry) { return vendor.architecture == Architecture::nvptx ? entry : nullptr; }

}  // namespace

GOMP_CHOSEN_ENTRY(openacc_exec) {
  if (libgomp.abi == Abi::gcc12) return entry_point(exec_gcc12);
  return libgomp.abi == Abi::sessions ? entry_point(exec_session) : entry_point(exec);
}

GOMP_CHOSEN_ENTRY(openacc_async_exec) {
  if (libgomp.abi == Abi::gcc12) return entry_point(async_exec_gcc12);
  return libgomp.abi == Abi::sessions ? entry_point(async_exec_session) : entry_point(async_exec);
}

/// A thread's data is the handles of the device that it has chosen. Asking for them makes the device's context the
/// thread's, as programs that go on to call CUDA expect.
GOMP_ENTRY NativeHandles* GOMP_OFFLOAD_openacc_create_thread_data(int number) {
  if (shim_keeps_mappings)
    fatal_without_exit_handlers(
        "a library uses OpenACC, and it was loaded after the shim began to serve this process; run with "
        "--runtime=plugin");
  NativeHandles* handles = nullptr;
  if (!succeeds([&] { handles = new NativeHandles(plugin_devices[number]->core.backend().native_handles()); }))
    fatal_without_exit_handlers("OpenACC cannot start the device");
  return handles;
}

GOMP_ENTRY void GOMP_OFFLOAD_openacc_destroy_thread_data(NativeHandles* handles) { delete handles; }

GOMP_ENTRY AsyncQueue* GOMP_OFFLOAD_openacc_async_construct(int number) {
  AsyncQueue* queue = nullptr;
  succeeds([&] { queue = &plugin_devices[number]->queues.create(); });
  return queue;
}

GOMP_ENTRY bool GOMP_OFFLOAD_openacc_async_destruct(AsyncQueue* queue) {
  return succeeds([&] { queue->owner().destroy(*queue); });
}

/// 1 if the queue is idle, 0 if not, and -1 for a failure.
GOMP_ENTRY int GOMP_OFFLOAD_openacc_async_test(AsyncQueue* queue) {
  int idle = -1;
  succeeds([&] { idle = queue->is_idle() ? 1 : 0; });
  return idle;
}

GOMP_ENTRY bool GOMP_OFFLOAD_openacc_async_synchronize(AsyncQueue* queue) {
  return succeeds([&] { queue->wait(); });
}

GOMP_ENTRY bool GOMP_OFFLOAD_openacc_async_serialize(AsyncQueue* first, AsyncQueue* second) {
  return succeeds([&] { second->follow(*first); });
}

GOMP_ENTRY void GOMP_OFFLOAD_openacc_async_queue_callback(AsyncQueue* queue, void (*callback)(void*), void* context) {
  // libgomp may hold its device lock here, which its exit handler takes.
  if (!succeeds([&] { queue->call({callback, context}); })) fatal_without_exit_handlers("an OpenACC queue has failed");
}

GOMP_CHOSEN_ENTRY(openacc_cuda_get_current_device) { return for_cuda(entry_point(current_cuda_device)); }

GOMP_CHOSEN_ENTRY(openacc_cuda_get_current_context) { return for_cuda(entry_point(current_cuda_context)); }

GOMP_CHOSEN_ENTRY(openacc_cuda_get_stream) { return for_cuda(entry_point(cuda_stream)); }

GOMP_CHOSEN_ENTRY(openacc_cuda_set_stream) { return for_cuda(entry_point(set_cuda_stream)); }

}  // namespace doorbell::gomp
