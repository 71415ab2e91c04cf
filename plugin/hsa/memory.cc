#include "plugin/hsa/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>

#include "plugin/core/error.h"

namespace doorbell::hsa {
namespace {

/// Null when the pool has run out.
OwnedMemory allocate_from(hsa_amd_memory_pool_t pool, std::size_t bytes) {
  OwnedMemory memory;
  const hsa_status_t status = api().amd_memory_pool_allocate.entry(pool, bytes, 0, memory.out());
  // The second status is for a size beyond the whole pool's.
  if (status != HSA_STATUS_ERROR_OUT_OF_RESOURCES && status != HSA_STATUS_ERROR_INVALID_ALLOCATION)
    api().amd_memory_pool_allocate.check(status);
  return memory;
}

bool contains(std::span<const hsa_agent_t> agents, hsa_agent_t agent) {
  return std::ranges::find(agents, agent.handle, &hsa_agent_t::handle) != agents.end();
}

/// The allocation that holds an address.
struct Allocation : hsa_amd_pointer_info_t {
  Allocation(const void* pointer, hsa_agent_t asker) : hsa_amd_pointer_info_t{} {
    size = sizeof(hsa_amd_pointer_info_t);
    std::uint32_t count = 0;
    hsa_agent_t* agents = nullptr;
    api().amd_pointer_info(pointer, this, std::malloc, &count, &agents);
    is_accessible = contains({agents, count}, asker);
    std::free(agents);
  }

  bool is_accessible;
};

}  // namespace

OwnedMemory Memory::allocate_pinned(std::size_t bytes) const {
  OwnedMemory memory = allocate_from(gpu_.pinned_pool, bytes);
  if (memory.get() == nullptr) return memory;
  // The grant is what maps the pages, so memory can run out here too.
  const auto& grant = api().amd_agents_allow_access;
  const hsa_status_t status = grant.entry(system_.gpu_agents.size(), system_.gpu_agents.data(), nullptr, memory.get());
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES) return {};
  grant.check(status);
  return memory;
}

OwnedMemory Memory::allocate_kernargs(std::size_t bytes) const {
  OwnedMemory memory;
  api().amd_memory_pool_allocate(gpu_.kernarg_pool, bytes, 0, memory.out());
  api().amd_agents_allow_access(1, &gpu_.agent, nullptr, memory.get());
  return memory;
}

DeviceAddress Memory::allocate_migrating(std::size_t bytes) const {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return 0;
  // Coarse-grained, because floating-point atomics on fine-grained memory can be lost.
  std::array<hsa_amd_svm_attribute_pair_t, 2> attributes{{
      {HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG, HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED},
      {HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu_.agent.handle},
  }};
  const hsa_status_t status = api().amd_svm_attributes_set.entry(pages, bytes, attributes.data(), attributes.size());
  if (status != HSA_STATUS_SUCCESS) munmap(pages, bytes);
  api().amd_svm_attributes_set.check(status);
  return address_of(pages);
}

DeviceAddress Memory::allocate(MemoryKind kind, std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  // Where nothing migrates, pinned memory is the one kind that both sides can use.
  const DeviceAddress address = kind == MemoryKind::device
                                    ? address_of(allocate_from(gpu_.device_pool, bytes).release())
                                : migrates(kind) ? allocate_migrating(bytes)
                                                 : address_of(allocate_pinned(bytes).release());
  if (address == 0) return 0;
  const std::lock_guard lock(mutex_);
  sizes_[address] = bytes;
  if (kind == MemoryKind::device) device_bytes_ += bytes;
  return address;
}

void Memory::release(MemoryKind kind, DeviceAddress address) {
  std::size_t bytes = 0;
  {
    const std::lock_guard lock(mutex_);
    const auto entry = sizes_.extract(address);
    if (entry.empty()) fail("{:#x} was not allocated on {}", address, gpu_.info.name);
    bytes = entry.mapped();
    if (kind == MemoryKind::device) device_bytes_ -= bytes;
  }
  if (migrates(kind))
    munmap(pointer_to(address), bytes);
  else
    api().amd_memory_pool_free(pointer_to(address));
}

MemoryUsage Memory::usage() {
  const std::size_t total = gpu_.info.memory_bytes;
  if (const std::optional<std::size_t> free = gpu_.free_bytes()) return {total, std::min(*free, total)};
  const std::lock_guard lock(mutex_);
  return {total, total - std::min(device_bytes_, total)};
}

bool Memory::is_pinned(const void* host, std::size_t bytes) const {
  const Allocation allocation(host, gpu_.agent);
  // Memory that was locked in place usually has another address on the GPU.
  return allocation.type != HSA_EXT_POINTER_TYPE_UNKNOWN && allocation.is_accessible &&
         allocation.hostBaseAddress == allocation.agentBaseAddress &&
         bytes <= allocation.sizeInBytes - (address_of(host) - address_of(allocation.hostBaseAddress));
}

DeviceAddress Memory::pin(void* host, std::size_t bytes) const {
  hsa_agent_t agent = gpu_.agent;
  void* on_device = nullptr;
  const hsa_status_t status = api().amd_memory_lock.entry(host, bytes, &agent, 1, &on_device);
  return status == HSA_STATUS_SUCCESS ? address_of(on_device) : 0;
}

bool Memory::is_accessible(DeviceRange range) {
  const auto within = [&](DeviceAddress start, std::size_t bytes) {
    return range.address - start < bytes && range.bytes <= bytes - (range.address - start);
  };
  const Allocation allocation(pointer_to(range.address), gpu_.agent);
  if (allocation.type != HSA_EXT_POINTER_TYPE_UNKNOWN) {
    return (allocation.is_accessible || allocation.agentOwner.handle == gpu_.agent.handle) &&
           within(address_of(allocation.agentBaseAddress), allocation.sizeInBytes);
  }
  // ROCr keeps no record of migrating memory.
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(sizes_, [&](const auto& ours) { return within(ours.first, ours.second); });
}

bool Memory::reach(DeviceAddress address) const {
  const Allocation allocation(pointer_to(address), gpu_.agent);
  if (allocation.type == HSA_EXT_POINTER_TYPE_UNKNOWN) return false;
  if (allocation.is_accessible) return true;

  for (const Gpu& owner : system_.gpus) {
    if (owner.agent.handle != allocation.agentOwner.handle || !contains(owner.peers, gpu_.agent)) continue;
    // A grant replaces the earlier ones, which other GPUs may be using, so it names every peer.
    api().amd_agents_allow_access(owner.peers.size(), owner.peers.data(), nullptr, allocation.agentBaseAddress);
    return true;
  }
  return false;
}

}  // namespace doorbell::hsa
