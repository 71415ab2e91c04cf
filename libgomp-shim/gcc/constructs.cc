#include <vector>

#include "libgomp-shim/gcc/clauses.h"
#include "libgomp-shim/gcc/images.h"
#include "libgomp-shim/gcc/libgomp.h"
#include "libgomp-shim/gcc/served.h"
#include "libgomp-shim/gcc/tasks.h"

#include "libgomp-shim/mapping/construct.h"
#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/per_thread.h"

#include "plugin/images/gcc_image.h"

namespace doorbell::gcc::served {
namespace {

using mapping::Action;
using mapping::Construct;
using mapping::Target;

inline int construct_device(int device) {
  if (device == gomp_device::host) return mapping::initial_device;
  return routine_device(device == gomp_device::from_icv ? gomp_device::named_default : device);
}

/// Null for the host.
inline Target* construct_target(int device) { return mapping::find_target(construct_device(device)); }

Construct::Lease decoded(Target& target, Action action, const mapping::Site& site, const MapClauses& clauses) {
  Construct::Lease construct = Construct::lease(target, action, site);
  decode(clauses, construct->items);
  return construct;
}

void run_data_construct(const void* caller, int device, Action action, const MapClauses& clauses, unsigned flags,
                        void** depend) {
  if (Target* const target = construct_target(device)) [[likely]]
    return execute(decoded(*target, action, {.code = caller}, clauses), flags, depend);
  // It moves nothing, but it still orders other tasks.
  if (depend)
    libgomp->target_update(gomp_device::host, 0, nullptr, nullptr, nullptr,
                           before_host_fallback(flags & gomp_flag::nowait, depend), depend);
}

/// Before GCC 6 a kind had three bits, and its alignment five.
std::vector<unsigned short> widen(std::span<const unsigned char> kinds) {
  std::vector<unsigned short> wide;
  for (const unsigned char kind : kinds) wide.push_back((kind & 7) | (kind >> 3 << 8));
  return wide;
}

/// The `target data` regions that this thread is in, with null for one on the host. libgomp's tasks never change
/// threads, and a task that suspends another ends first, so one stack per thread does.
using DataRegions = std::vector<Construct::Lease>;

DataRegions& data_regions() { return mapping::per_thread<DataRegions>(); }

}  // namespace

int routine_device(int device) {
  if (device == gomp_device::named_default) device = libgomp->default_device();
  if (device == gomp_device::invalid) [[unlikely]]
    fail("omp_invalid_device was given as a device number");
  return device;
}

void GOMP_target_ext(const void* caller, int device, void (*region)(void*), std::size_t count, void** addresses,
                     std::size_t* sizes, unsigned short* kinds, unsigned flags, void** depend, void** args) {
  Target* const target = construct_target(device);
  const Kernel* const kernel = target ? target->kernel(reinterpret_cast<const void*>(region)) : nullptr;
  if (!kernel) [[unlikely]] {
    mapping::explain_host_fallback(construct_device(device));
    // Only libgomp can give the region the state of an initial thread.
    return libgomp->target(gomp_device::host, region, count, addresses, sizes, kinds,
                           before_host_fallback(flags, depend), depend, args);
  }

  Construct::Lease construct = decoded(*target, Action::region, {.code = caller}, {count, addresses, sizes, kinds});

  construct->kernel = kernel;
  read_gcc_launch_arguments(args, target->device().info().architecture, construct->request);
  if (construct->request.teams != 1) device_icvs(*target, region).apply_to(construct->request);
  execute(std::move(construct), flags, depend);
}

void GOMP_target_data_ext(const void* caller, int device, std::size_t count, void** addresses, std::size_t* sizes,
                          unsigned short* kinds) {
  Construct::Lease construct;
  if (Target* const target = construct_target(device)) {
    const MapClauses clauses{count, addresses, sizes, kinds};
    construct = decoded(*target, Action::enter, {.code = caller, .is_data_region = true}, clauses);
    await_earlier_transfers();
    construct->run();
    return_addresses(construct->items, clauses);
  }
  data_regions().push_back(std::move(construct));
}

void GOMP_target_end_data(const void* /*caller*/) {
  DataRegions& regions = data_regions();
  const Construct::Lease construct = std::move(regions.back());
  regions.pop_back();
  if (!construct || !mapping::find_target(construct->target().number())) return;
  await_earlier_transfers();
  construct->run_exit();
}

void GOMP_target_update_ext(const void* caller, int device, std::size_t count, void** addresses, std::size_t* sizes,
                            unsigned short* kinds, unsigned flags, void** depend) {
  run_data_construct(caller, device, Action::update, {count, addresses, sizes, kinds}, flags, depend);
}

void GOMP_target_enter_exit_data(const void* caller, int device, std::size_t count, void** addresses,
                                 std::size_t* sizes, unsigned short* kinds, unsigned flags, void** depend) {
  const Action action = (flags & gomp_flag::exit_data) != 0 ? Action::exit : Action::enter;
  run_data_construct(caller, device, action, {count, addresses, sizes, kinds}, flags, depend);
}

void GOMP_target(const void* caller, int device, void (*region)(void*), const void* /*unused*/, std::size_t count,
                 void** addresses, std::size_t* sizes, unsigned char* kinds) {
  void* no_args = nullptr;
  GOMP_target_ext(caller, device, region, count, addresses, sizes, widen({kinds, count}).data(), 0, nullptr, &no_args);
}

void GOMP_target_data(const void* caller, int device, const void* /*unused*/, std::size_t count, void** addresses,
                      std::size_t* sizes, unsigned char* kinds) {
  GOMP_target_data_ext(caller, device, count, addresses, sizes, widen({kinds, count}).data());
}

void GOMP_target_update(const void* caller, int device, const void* /*unused*/, std::size_t count, void** addresses,
                        std::size_t* sizes, unsigned char* kinds) {
  GOMP_target_update_ext(caller, device, count, addresses, sizes, widen({kinds, count}).data(), 0, nullptr);
}

}  // namespace doorbell::gcc::served
