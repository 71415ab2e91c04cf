#include "plugin/hsa/system.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "plugin/core/error.h"

namespace doorbell::hsa {
namespace {

/// Attributes that are newer than the oldest headers and runtime that we support.
enum NewerAgentAttribute {
  memory_available = 0xa015,
  timestamp_frequency = 0xa016,
  nearest_cpu = 0xa113,
  memory_properties = 0xa114,
};
constexpr std::uint8_t is_apu_property = 1 << 1;

using Text = std::array<char, 64>;

template <class T>
T agent_info(hsa_agent_t agent, int attribute) {
  T value{};
  api().agent_get_info(agent, static_cast<hsa_agent_info_t>(attribute), &value);
  return value;
}

template <class T>
std::optional<T> newer_agent_info(hsa_agent_t agent, NewerAgentAttribute attribute) {
  T value{};
  const hsa_status_t status = api().agent_get_info.entry(agent, static_cast<hsa_agent_info_t>(attribute), &value);
  if (status == HSA_STATUS_ERROR_INVALID_ARGUMENT) return std::nullopt;
  api().agent_get_info.check(status);
  return value;
}

std::string agent_text(hsa_agent_t agent, int attribute) {
  const Text text = agent_info<Text>(agent, attribute);
  return {text.data(), strnlen(text.data(), text.size())};
}

template <class T>
T system_info(hsa_system_info_t attribute) {
  T value{};
  api().system_get_info(attribute, &value);
  return value;
}

template <class T>
T pool_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) {
  T value{};
  api().amd_memory_pool_get_info(pool, attribute, &value);
  return value;
}

/// Everything that one of ROCr's iterators visits.
template <class Item, class Iterate, class... Owner>
std::vector<Item> collect(const Iterate& iterate, Owner... owner) {
  std::vector<Item> items;
  const auto add = [](Item item, void* list) {
    static_cast<std::vector<Item>*>(list)->push_back(item);
    return HSA_STATUS_SUCCESS;
  };
  iterate(owner..., add, &items);
  return items;
}

std::vector<hsa_amd_memory_pool_t> pools_of(hsa_agent_t agent, hsa_amd_segment_t segment) {
  auto pools = collect<hsa_amd_memory_pool_t>(api().amd_agent_iterate_memory_pools, agent);
  std::erase_if(pools, [&](hsa_amd_memory_pool_t pool) {
    return pool_info<hsa_amd_segment_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) != segment;
  });
  return pools;
}

/// The first pool that can be allocated from and has `flag`.
std::optional<hsa_amd_memory_pool_t> find_pool(hsa_agent_t agent, std::uint32_t flag) {
  for (const hsa_amd_memory_pool_t pool : pools_of(agent, HSA_AMD_SEGMENT_GLOBAL))
    if (pool_info<bool>(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED) &&
        (pool_info<std::uint32_t>(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS) & flag) != 0)
      return pool;
  return std::nullopt;
}

void find_pools(Gpu& gpu, std::vector<hsa_agent_t> cpus) {
  const auto device_pool = find_pool(gpu.agent, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
  if (!device_pool) fail("ROCr offers no device memory on {}", gpu.info.name);
  gpu.device_pool = *device_pool;
  gpu.info.memory_bytes = pool_info<std::size_t>(gpu.device_pool, HSA_AMD_MEMORY_POOL_INFO_SIZE);
  for (const hsa_amd_memory_pool_t pool : pools_of(gpu.agent, HSA_AMD_SEGMENT_GROUP))
    gpu.info.group_bytes_per_unit = pool_info<std::size_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE);

  // The nearest NUMA node may have no memory.
  if (const auto nearest = newer_agent_info<hsa_agent_t>(gpu.agent, nearest_cpu); nearest && nearest->handle != 0)
    cpus.insert(cpus.begin(), *nearest);
  for (const hsa_agent_t cpu : cpus) {
    const auto pinned = find_pool(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
    const auto kernarg = find_pool(cpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
    if (!pinned || !kernarg) continue;
    gpu.nearest_cpu = cpu;
    gpu.pinned_pool = *pinned;
    gpu.kernarg_pool = *kernarg;
    return;
  }
  fail("ROCr offers no host memory that {} can reach", gpu.info.name);
}

void read_targets(Gpu& gpu) {
  for (const hsa_isa_t isa : collect<hsa_isa_t>(api().agent_iterate_isas, gpu.agent)) {
    std::uint32_t length = 0;
    api().isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length);
    std::vector<char> name(length + 1);
    api().isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name.data());

    const TargetId target = TargetId::parse(name.data());
    if (target.is_generic())
      gpu.info.generic_targets.push_back(target.text());
    else if (gpu.info.target.empty())
      gpu.info.target = target.text();
    // A processor that is newer than our table is known through its generic target, which comes second.
    if (const Processor* known = find_processor(target.processor); known != nullptr && gpu.processor.name.empty())
      gpu.processor = *known;
  }
  if (gpu.processor.name.empty()) gpu.processor = amdgpu_processors().front();
}

void read_identity(Gpu& gpu) {
  DeviceInfo& info = gpu.info;
  info.name = agent_text(gpu.agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME);
  if (info.name.empty()) info.name = agent_text(gpu.agent, HSA_AGENT_INFO_NAME);
  info.vendor = agent_text(gpu.agent, HSA_AGENT_INFO_VENDOR_NAME);
  info.simulated = info.name.find("Doorbell simulator") != std::string::npos;

  const auto domain = agent_info<std::uint32_t>(gpu.agent, HSA_AMD_AGENT_INFO_DOMAIN);
  const auto location = agent_info<std::uint32_t>(gpu.agent, HSA_AMD_AGENT_INFO_BDFID);
  const std::array<std::uint32_t, 4> address{domain, (location >> 8) & 0xff, (location >> 3) & 0x1f, location & 7};
  info.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", address[0], address[1], address[2], address[3]);
  // Mesa's Vulkan and OpenGL drivers make a device's UUID of these four words.
  std::memcpy(info.uuid.data(), address.data(), sizeof address);

  // A GPU with no serial number says "GPU-XX", which would not tell two of them apart.
  info.uid = agent_text(gpu.agent, HSA_AMD_AGENT_INFO_UUID);
  if (info.uid == "GPU-XX") info.uid = "GPU-" + info.pci_address;
}

Gpu describe_gpu(hsa_agent_t agent, const std::vector<hsa_agent_t>& cpus) {
  Gpu gpu;
  gpu.agent = agent;
  gpu.profile = agent_info<hsa_profile_t>(agent, HSA_AGENT_INFO_PROFILE);
  gpu.simds_per_unit = agent_info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU);
  read_identity(gpu);
  read_targets(gpu);
  find_pools(gpu, cpus);

  DeviceInfo& info = gpu.info;
  info.architecture = Architecture::amdgcn;
  info.driver = fmt::format("HSA Runtime {}.{}", system_info<std::uint16_t>(HSA_SYSTEM_INFO_VERSION_MAJOR),
                            system_info<std::uint16_t>(HSA_SYSTEM_INFO_VERSION_MINOR));
  info.reaches_pageable_memory = system_info<bool>(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT);
  info.shares_host_memory = (newer_agent_info<std::uint64_t>(agent, memory_properties).value_or(0) & is_apu_property);
  info.compute_units = agent_info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
  info.lanes_per_wave = agent_info<std::uint32_t>(agent, HSA_AGENT_INFO_WAVEFRONT_SIZE);
  info.max_lanes_per_group = agent_info<std::uint32_t>(agent, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE);
  info.max_lanes_per_unit = agent_info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU) * info.lanes_per_wave;
  info.registers_per_unit = gpu.processor.vector_registers * 64 * gpu.simds_per_unit;
  // Before ROCr said, the counter ran at 25 MHz on gfx9 and at 100 MHz on later processors.
  info.clock_hertz = newer_agent_info<std::uint64_t>(agent, timestamp_frequency)
                         .value_or(info.lanes_per_wave == 64 ? 25'000'000 : 100'000'000);
  return gpu;
}

bool may_access(hsa_agent_t agent, hsa_amd_memory_pool_t pool) {
  hsa_amd_memory_pool_access_t access{};
  api().amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access);
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

}  // namespace

std::optional<std::size_t> Gpu::free_bytes() const { return newer_agent_info<std::size_t>(agent, memory_available); }

System System::discover() {
  System system;
  std::vector<hsa_agent_t> cpus;
  for (const hsa_agent_t agent : collect<hsa_agent_t>(api().iterate_agents)) {
    const auto type = agent_info<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_CPU) cpus.push_back(agent);
    if (type == HSA_DEVICE_TYPE_GPU) system.gpu_agents.push_back(agent);
  }
  for (const hsa_agent_t agent : system.gpu_agents) {
    Gpu& gpu = system.gpus.emplace_back(describe_gpu(agent, cpus));
    std::ranges::copy_if(system.gpu_agents, std::back_inserter(gpu.peers),
                         [&](hsa_agent_t peer) { return may_access(peer, gpu.device_pool); });
  }
  system.migrates_memory = system_info<bool>(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED);
  return system;
}

}  // namespace doorbell::hsa
