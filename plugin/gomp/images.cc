// The entry points that load and unload images.

#include <algorithm>
#include <cstdlib>
#include <new>

#include "plugin/core/events.h"
#include "plugin/gomp/carrier.h"
#include "plugin/gomp/entry.h"
#include "plugin/gomp/libgomp.h"
#include "plugin/gomp/plugin_device.h"
#include "plugin/images/loaded_object.h"

namespace doorbell::gomp {
namespace {

struct AddressPair {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
};

/// libgomp releases it with `free`.
template <class T>
T* hand_over(std::span<const T> items) {
  auto* const copy = static_cast<T*>(std::malloc(items.size_bytes()));
  if (copy == nullptr) throw std::bad_alloc();
  std::ranges::copy(items, copy);
  return copy;
}

void serve_reverse_offload(const ReverseOffload& region) {
  libgomp.target_rev(region.function, region.count, region.addresses, region.sizes, region.kinds, region.device_number,
                     nullptr, nullptr, nullptr);
}

/// libgomp wants an entry for each region and variable even of an image that cannot run, so they are counted in the
/// host's tables.
void skip_image(PluginDevice& device, const LoadedObject& owner, PluginImage& image) {
  const std::size_t region_count = owner.section(".gnu.offload_funcs").size() / sizeof(void*);
  image.regions.assign(region_count, Region{.device = &device, .mismatch = &image.mismatch});

  constexpr std::size_t link_bit = std::size_t{1} << 63;
  const std::string_view table = owner.section(".gnu.offload_vars");
  const std::span variables(reinterpret_cast<const DeviceRange*>(table.data()), table.size() / sizeof(DeviceRange));
  for (const DeviceRange& variable : variables)
    device.host_variables.add(image.variables.emplace_back(DeviceRange{variable.address, variable.bytes & ~link_bit}));
}

/// Where libgomp is to write the device's ICVs. Every image starts with the environment's, and this is how libgomp
/// learns of later changes.
AddressPair icv_entry(const GccImage& code, const LoadedObject& owner) {
  const std::optional<DeviceRange> variable = code.icv_variable();
  if (!variable) return {};
  // From GCC 13 libgomp maps the entry under one key per device, which it never removes: a second image is fatal, and
  // unloading the first leaves the key in freed memory. The program's own image is alone in being safe.
  if (libgomp.abi >= Abi::gcc13 && (!owner.is_program() || variable->bytes != sizeof(GccDeviceIcvs))) return {};
  return {variable->address, variable->address + variable->bytes};
}

std::vector<AddressPair> load_image(PluginDevice& device, const GccDescriptor& descriptor,
                                    std::uint64_t** reverse_offload_table,
                                    const std::uint64_t* host_indirect_functions) {
  if (descriptor.version == carrier_image_version) {
    static const Region carrier;
    return {{address_of(&carrier), address_of(&carrier) + 1}, {}};
  }
  const std::optional<LoadedObject> owner = loaded_object_holding(descriptor.data);
  if (!owner) fail("an offload image at {} belongs to no loaded object", descriptor.data);
  PluginImage& image = device.images[descriptor.data];

  if (const std::optional<std::string> mismatch = gcc_image_mismatch(descriptor, device.core.info())) {
    image.mismatch = fmt::format("{}: {}", owner->is_program() ? "the program" : owner->path, *mismatch);
    skip_image(device, *owner, image);
  } else {
    if (!std::exchange(device.announced, true) && observed())
      publish(&Observer::device_numbered, {device.core, device.openmp_number()});
    GccLoadOptions options{device.initial_icvs, host_indirect_functions, {}};
    if (reverse_offload_table != nullptr) options.reverse_offload = serve_reverse_offload;
    image.code = GccImage::load(device.core, descriptor, options);
    for (const Kernel* kernel : image.code->kernels()) image.regions.push_back({.device = &device, .kernel = kernel});
    image.variables.assign(image.code->variables().begin(), image.code->variables().end());

    if (reverse_offload_table != nullptr && !image.code->reverse_offload_addresses().empty()) {
      *reverse_offload_table = hand_over(image.code->reverse_offload_addresses());
      device.serves_reverse_offload = true;
    }
  }

  std::vector<AddressPair> table;
  table.reserve(image.regions.size() + image.variables.size() + 1);
  for (const Region& region : image.regions) table.push_back({address_of(&region), address_of(&region) + 1});
  for (const DeviceRange& variable : image.variables)
    table.push_back({variable.address, variable.address + variable.bytes});
  table.push_back(image.code ? icv_entry(*image.code, *owner) : AddressPair{});
  return table;
}

}  // namespace

/// The last two arguments are passed from GCC 13 and 14.
GOMP_ENTRY int GOMP_OFFLOAD_load_image(int number, unsigned version, const void* data, AddressPair** entries,
                                       std::uint64_t** reverse_offload_table, std::uint64_t* host_indirect_functions) {
  int count = -1;
  succeeds([&] {
    const std::vector<AddressPair> table = load_image(*plugin_devices[number], {version, data},
                                                      libgomp.abi >= Abi::gcc13 ? reverse_offload_table : nullptr,
                                                      libgomp.abi >= Abi::gcc14 ? host_indirect_functions : nullptr);
    *entries = hand_over(std::span(table));
    count = table.size();
  });
  return count;
}

GOMP_ENTRY bool GOMP_OFFLOAD_unload_image(int number, unsigned /*version*/, const void* data) {
  PluginDevice& device = *plugin_devices[number];
  const auto image = device.images.extract(data);
  if (image && !image.mapped().code)
    for (const DeviceRange& variable : image.mapped().variables) device.host_variables.remove(variable);
  return true;
}

}  // namespace doorbell::gomp
