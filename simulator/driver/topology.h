// The files in which the driver describes the machine: node 0 is the CPU, and each further node a GPU.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "simulator/target.h"

namespace doorbell::sim {

inline constexpr std::string_view topology_root = "/sys/devices/virtual/kfd/kfd/topology/";
inline constexpr int first_render_minor = 128;

/// Each file's content, by its path below the root.
using Topology = std::map<std::string, std::string, std::less<>>;

Topology describe_machine(std::span<const Target* const> gpus);

}  // namespace doorbell::sim
