// The entry points that launch OpenMP regions.

#include "plugin/gomp/launch.h"

#include <dlfcn.h>

#include "plugin/core/events.h"
#include "plugin/gomp/carrier.h"
#include "plugin/gomp/entry.h"
#include "plugin/gomp/libgomp.h"
#include "plugin/gomp/plugin_device.h"
#include "plugin/gomp/vendor.h"

namespace doorbell::gomp {
namespace {

/// `task` is libgomp's, for a `nowait` region, and otherwise null.
void launch(const Region& region, LaunchRequest request, void* const* args, void* task) noexcept {
  if (region.is_carrier()) return carrier_in(args)->arrive(carrier_in(args), task);
  must_succeed([&] {
    PluginDevice& device = *region.device;
    const ConstructScope construct({.nowait = task != nullptr}, device.openmp_number());
    read_gcc_launch_arguments(args, device.core.info().architecture, request);
    // libgomp applies these itself only if it was shown an image's ICVs.
    device.initial_icvs.apply_to(request);

    copies_since_launch = 0;
    Session session(device.core);
    session.launch(*region.kernel, request);
    if (task == nullptr)
      session.run();
    else
      session.detach({libgomp.target_task_completion, task});
  });
}

LaunchRequest request_for(const void* table) { return {.arguments = {}, .argument_table = address_of(table)}; }

void run(int /*number*/, const Region* region, void* table, void** args) {
  launch(*region, request_for(table), args, nullptr);
}

void async_run(int /*number*/, const Region* region, void* table, void** args, void* task) {
  launch(*region, request_for(table), args, task);
}

void run_session(const LaunchSession* session, const Region* region, void** args) {
  launch(*region, session->request(), args, nullptr);
}

void async_run_session(const LaunchSession* session, const Region* region, void** args, void* task) {
  launch(*region, session->request(), args, task);
}

[[gnu::cold]] void report_mismatch(const Region& region) {
  if (settings().offload == OffloadPolicy::mandatory)
    fatal(fmt::format("OMP_TARGET_OFFLOAD is MANDATORY, but the device cannot run {}", *region.mismatch));
  if (!region.device->mismatch_reported.exchange(true))
    log(LogLevel::warn, "regions run on the host, because the device cannot run {}", *region.mismatch);
}

}  // namespace

GOMP_ENTRY bool GOMP_OFFLOAD_can_run(const Region* region) {
  if (region->is_carrier()) return true;
  if (region->kernel == nullptr) [[unlikely]]
    report_mismatch(*region);
  return region->kernel != nullptr;
}

GOMP_CHOSEN_ENTRY(run) { return libgomp.abi == Abi::sessions ? entry_point(run_session) : entry_point(run); }

// Given this, libgomp makes a team for a `nowait` outside any parallel region. From then on it frees each parallel
// region's team while threads are still leaving its barrier, and the program may hang. So one that is safe under GCC's
// plugin gets it only with the shim, which runs such constructs itself.
GOMP_CHOSEN_ENTRY(async_run) {
  if (!vendor.runs_nowait && dlopen("libdoorbell-gomp.so.0", RTLD_LAZY | RTLD_NOLOAD) == nullptr) return nullptr;
  return libgomp.abi == Abi::sessions ? entry_point(async_run_session) : entry_point(async_run);
}

GOMP_ENTRY std::size_t GOMP_OFFLOAD_session_size() { return sizeof(LaunchSession); }

GOMP_ENTRY void GOMP_OFFLOAD_session_start(LaunchSession* session, int /*number*/) {
  session->device_table = 0;
  session->host_words = 0;
}

/// Given null, libgomp puts the table on the device itself.
GOMP_ENTRY void* GOMP_OFFLOAD_session_allocate_target_var_table(LaunchSession* session, std::size_t bytes) {
  if (bytes > sizeof session->host_table) return nullptr;
  session->host_words = round_up(bytes, sizeof(std::uint64_t)) / sizeof(std::uint64_t);
  return session->host_table.data();
}

GOMP_ENTRY void GOMP_OFFLOAD_session_set_target_var_table(LaunchSession* session, void* table) {
  session->device_table = address_of(table);
}

}  // namespace doorbell::gomp
