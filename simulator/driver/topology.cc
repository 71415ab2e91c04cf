#include "simulator/driver/topology.h"

#include <fmt/core.h>
#include <unistd.h>

#include <initializer_list>

#include "simulator/device/gpu.h"

namespace doorbell::sim {
namespace {

constexpr uint64_t system_heap = 0;
/// Device memory that the host cannot address, so that a stray host access faults as it does on most machines.
constexpr uint64_t private_heap = 2;
constexpr uint64_t pci_express = 2;
constexpr uint64_t gpu_data_cache = 9;
constexpr uint64_t aql_doorbells = 2 << 12, sram_ecc = 1 << 26, shared_virtual_memory = 1 << 27;

std::string properties(std::initializer_list<std::pair<std::string_view, uint64_t>> values) {
  std::string text;
  for (const auto& [name, value] : values) text += fmt::format("{} {}\n", name, value);
  return text;
}

std::string memory_bank(uint64_t heap, uint64_t bytes) {
  return properties(
      {{"heap_type", heap}, {"size_in_bytes", bytes}, {"flags", 0}, {"width", 64}, {"mem_clk_max", 1000}});
}

std::string gpu_properties(const Target& target, size_t index, size_t links) {
  const bool is_rdna = target.generation() >= 10;
  const uint64_t simds = is_rdna ? 2 : 4;
  // Where ROCr sees this, memory that it has once copied from stays within the GPU's reach, which hides mistakes.
  const bool shares_memory = target.has_xnack() && setting("HSA_XNACK") == "1";
  return properties({{"cpu_cores_count", 0},
                     {"simd_count", Gpu::compute_units() * simds},
                     {"mem_banks_count", 1},
                     {"caches_count", 1},
                     {"io_links_count", links},
                     {"simd_id_base", 0x8000'0000 + index * 0x1000},
                     {"max_waves_per_simd", is_rdna ? 16 : 8},
                     {"lds_size_in_kb", Gpu::lds_bytes >> 10},
                     {"wave_front_size", is_rdna ? 32 : 64},
                     {"array_count", 1},
                     {"simd_arrays_per_engine", 1},
                     {"cu_per_simd_array", Gpu::compute_units()},
                     {"simd_per_cu", simds},
                     {"max_slots_scratch_cu", 32},
                     {"gfx_target_version", target.version},
                     {"vendor_id", 0x1002},
                     {"device_id", 0xd00b},
                     {"location_id", (index + 1) << 8},
                     {"drm_render_minor", first_render_minor + index},
                     {"num_sdma_engines", 2},
                     {"num_sdma_queues_per_engine", 8},
                     {"num_cp_queues", 24},
                     {"max_engine_clk_fcompute", 1000},
                     {"fw_version", 100},
                     {"sdma_fw_version", 100},
                     {"capability", aql_doorbells | (target.has_sram_ecc() ? sram_ecc : 0) |
                                        (shares_memory ? shared_virtual_memory : 0)},
                     {"unique_id", 0xd00b'e110'0000'0000 + index},
                     {"num_xcc", 1}});
}

}  // namespace

Topology describe_machine(std::span<const Target* const> gpus) {
  Topology files;
  files["generation_id"] = "1\n";
  files["system_properties"] = properties({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}});
  for (size_t node = 0; node <= gpus.size(); ++node) {
    const std::string folder = fmt::format("nodes/{}/", node);
    files[folder + "gpu_id"] = fmt::format("{}\n", node == 0 ? 0 : Gpu::id_of(node - 1));
    files[folder + "properties"] =
        node > 0 ? gpu_properties(*gpus[node - 1], node - 1, gpus.size())
                 : properties({{"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)}, {"mem_banks_count", 1}});
    files[folder + "mem_banks/0/properties"] = node > 0 ? memory_bank(private_heap, Gpu::memory_bytes)
                                                        : memory_bank(system_heap, sysconf(_SC_PHYS_PAGES) * page_size);
    if (node == 0) continue;
    // No cache is simulated, but ROCr insists on one.
    files[folder + "caches/0/properties"] =
        properties({{"level", 1}, {"size", 16}, {"cache_line_size", 64}, {"type", gpu_data_cache}});
    // The CPU has no links, which ROCr would take to mean that the host can address the GPU's memory.
    for (size_t other = 0, link = 0; other <= gpus.size(); ++other)
      if (other != node)
        files[fmt::format("{}io_links/{}/properties", folder, link++)] = properties({{"type", pci_express},
                                                                                     {"node_from", node},
                                                                                     {"node_to", other},
                                                                                     {"weight", other ? 40 : 20},
                                                                                     {"max_bandwidth", 16000},
                                                                                     {"flags", 1}});
  }
  return files;
}

}  // namespace doorbell::sim
