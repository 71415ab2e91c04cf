// The entry points by which libgomp meets the plugin, counts its devices and asks about them.

#include <algorithm>
#include <cstdio>

#include "plugin/gomp/entry.h"
#include "plugin/gomp/libgomp.h"
#include "plugin/gomp/plugin_device.h"
#include "plugin/gomp/vendor.h"
#include "plugin/images/gcc_devices.h"
#include "plugin/images/target_id.h"

namespace doorbell::gomp {
namespace {

namespace capability {
constexpr unsigned shared_memory = 0x01;
constexpr unsigned openmp = 0x04;
constexpr unsigned openacc = 0x08;
constexpr unsigned integrated = 0x10;
constexpr unsigned unified_address = 0x20;
constexpr unsigned reverse_offload = 0x40;
}  // namespace capability

constexpr unsigned requires_shared_memory = gcc_requires::unified_shared_memory | gcc_requires::self_maps;

const DeviceInfo& info_of(int number) { return plugin_devices[number]->core.info(); }

/// libgomp takes or leaves a plugin's devices together.
std::optional<std::string> refusal(unsigned requirements, std::span<Device* const> devices) {
  for (const Device* device : devices) {
    if (std::optional<std::string> unmet = unmet_requirement(requirements, device->info())) return unmet;
    if ((requirements & requires_shared_memory) != 0 && libgomp.abi < Abi::gcc15)
      return "the program requires unified_shared_memory, which libgomp has only from GCC 15";
  }
  return std::nullopt;
}

int count_devices(unsigned requirements) {
  const std::span<Device* const> devices = gcc_devices(vendor.architecture);
  report_host_fallback(/*enforce_mandatory=*/libgomp.abi == Abi::gcc12);
  if (const std::optional<std::string> reason = refusal(requirements, devices)) {
    const bool mandatory = settings().offload == OffloadPolicy::mandatory;
    log(mandatory ? LogLevel::error : LogLevel::warn, "no {} device is used: {}", vendor.name, *reason);
    return -1;
  }

  auto& made = *new std::vector<PluginDevice*>;
  for (Device* device : devices) {
    const auto number = std::ranges::find(gcc_devices(), device) - gcc_devices().begin();
    made.push_back(new PluginDevice(*device, gcc_initial_icvs(number)));
    // GCC's own plugin calls an AMD GPU by its processor.
    const DeviceInfo& info = device->info();
    made.back()->openacc_name = info.architecture == Architecture::amdgcn ? processor_of(info) : info.name;
    // With sessions, libgomp decides this for itself from the device's capabilities.
    made.back()->shares_memory =
        libgomp.abi == Abi::sessions ? info.reaches_pageable_memory : (requirements & requires_shared_memory) != 0;
  }
  plugin_devices = made;
  return made.size();
}

/// OpenACC's routines ask again, with no requirements.
int get_num_devices(unsigned requirements) {
  static const int count = must_succeed([&] { return count_devices(requirements); });
  return count;
}

int get_num_devices_unconditionally() { return get_num_devices(0); }

}  // namespace

GOMP_ENTRY unsigned GOMP_OFFLOAD_version() {
  const void* const caller = __builtin_return_address(0);
  // No libgomp has version 0, so it closes the plugin and goes on without.
  if (!succeeds([&] { meet_libgomp(caller); })) return 0;
  // Some entry points are chosen by the devices, under the loader's lock, which is no place to open a driver.
  must_succeed([] { gcc_devices(); });
  return plugin_version(libgomp.abi);
}

GOMP_ENTRY const char* GOMP_OFFLOAD_get_name() { return vendor.name; }

GOMP_ENTRY int GOMP_OFFLOAD_get_type() { return gcc_target_type(vendor.architecture); }

GOMP_ENTRY unsigned GOMP_OFFLOAD_get_caps() {
  using namespace capability;
  return openmp | openacc | (libgomp.abi == Abi::sessions ? unified_address | reverse_offload : 0);
}

GOMP_CHOSEN_ENTRY(get_num_devices) {
  const bool passes_requirements = libgomp.abi > Abi::gcc12 && libgomp.abi < Abi::sessions;
  return passes_requirements ? entry_point(get_num_devices) : entry_point(get_num_devices_unconditionally);
}

GOMP_ENTRY unsigned GOMP_OFFLOAD_get_dev_caps(int number) {
  const DeviceInfo& info = info_of(number);
  if (!info.reaches_pageable_memory) return 0;
  return capability::shared_memory | (info.shares_host_memory ? capability::integrated : 0);
}

/// The device starts at the first call that needs it.
GOMP_ENTRY bool GOMP_OFFLOAD_init_device(int /*number*/) { return true; }

/// Called by acc_shutdown, which has unloaded the images, or at exit, which has not.
GOMP_ENTRY bool GOMP_OFFLOAD_fini_device(int number) {
  PluginDevice& device = *plugin_devices[number];
  if (!device.images.empty() || !device.core.started() || !device.core.may_be_tidied()) {
    device.images.clear();
    return true;
  }
  return succeeds([&] {
    device.core.trim();
    device.core.backend().leave_thread();
  });
}

GOMP_ENTRY const char* GOMP_OFFLOAD_get_uid(int number) {
  return info_of(number).uid.empty() ? nullptr : info_of(number).uid.c_str();
}

GOMP_ENTRY int GOMP_OFFLOAD_get_numa_node(int number) {
  const std::string path = fmt::format("/sys/bus/pci/devices/{}/numa_node", info_of(number).pci_address);
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  int node = -1;
  return file && !info_of(number).simulated && std::fscanf(file.get(), "%d", &node) == 1 ? node : -1;
}

// GCC's teams have one dimension, and each of their threads is a wave.
GOMP_ENTRY int GOMP_OFFLOAD_supported_teams_dim(int number, int dimension) {
  const DeviceInfo& info = info_of(number);
  const unsigned per_unit =
      vendor.architecture == Architecture::nvptx ? info.max_lanes_per_unit / info.lanes_per_wave : 2;
  return dimension == 0 ? info.compute_units * per_unit : 1;
}

GOMP_ENTRY int GOMP_OFFLOAD_supported_threads_dim(int /*number*/, int dimension) {
  if (dimension != 0) return 1;
  return vendor.architecture == Architecture::nvptx ? 32 : 16;
}

/// Low-latency memory belongs to one team, so it cannot be had with access for all threads.
GOMP_ENTRY int GOMP_OFFLOAD_memspace_validate(std::uintptr_t space, unsigned access) {
  constexpr std::uintptr_t low_latency_space = 4;
  constexpr unsigned access_all = 7;
  return space < low_latency_space ||
         (space == low_latency_space ? access != access_all : vendor.architecture == Architecture::amdgcn);
}

/// Returns a union of a size and a string, which travels as one word.
GOMP_ENTRY std::uintptr_t GOMP_OFFLOAD_openacc_get_property(int number, int property) {
  enum { memory = 1, free_memory, name = 0x10001, vendor_name, driver };
  if (number < 0 || number >= std::ssize(plugin_devices)) return 0;
  const DeviceInfo& info = info_of(number);
  std::size_t free = 0;
  switch (property) {
    case memory: return info.memory_bytes;
    case free_memory:
      // What idles in the pools is free as far as the program is concerned.
      succeeds([&] {
        plugin_devices[number]->core.trim();
        free = plugin_devices[number]->core.backend().memory_usage().free;
      });
      return free;
    case name: return address_of(plugin_devices[number]->openacc_name.c_str());
    case vendor_name: return address_of(info.vendor.c_str());
    case driver: return address_of(info.driver.c_str());
    default: return 0;
  }
}

}  // namespace doorbell::gomp
