#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace doorbell {

/// The family of code that a device runs.
enum class Architecture { amdgcn, nvptx, host };

/// What is known of a device without starting it.
struct DeviceInfo {
  Architecture architecture = Architecture::host;
  std::string name;
  std::string vendor;
  std::string driver;                        ///< Its name and version.
  std::string target;                        ///< "gfx906:sramecc+:xnack-", "sm_90" or "x86_64".
  std::vector<std::string> generic_targets;  ///< Others whose code the driver accepts for it.
  std::string uid;                           ///< As omp_get_uid_from_device gives it.
  std::array<std::uint8_t, 16> uuid{};
  std::string pci_address;  ///< "0000:3b:00.0".
  bool simulated = false;

  std::size_t memory_bytes = 0;
  bool reaches_pageable_memory = false;  ///< Kernels can use any host address: unified shared memory.
  bool shares_host_memory = false;       ///< The device's memory is the host's, as on an APU.

  std::uint32_t compute_units = 1;
  std::uint32_t lanes_per_wave = 1;
  std::uint32_t max_lanes_per_group = 1;
  std::uint32_t max_lanes_per_unit = 1;
  std::uint32_t registers_per_unit = 0;    ///< Of 32 bits, over all lanes.
  std::uint32_t group_bytes_per_unit = 0;  ///< LDS, or shared memory.
  std::uint64_t clock_hertz = 0;           ///< Of the counter that kernels read for the time.
};

}  // namespace doorbell
