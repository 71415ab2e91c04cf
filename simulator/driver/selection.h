// Which GPUs to simulate.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "simulator/target.h"

namespace doorbell::sim {

/// Whether the environment asks for simulation.
bool simulation_requested();

/// The targets in a list as DOORBELL_DEVICE has it after "sim:". Throws std::invalid_argument.
std::vector<const Target*> parse_targets(std::string_view list);

/// One real target for each GPU. Ends the process if the request cannot be met.
std::vector<const Target*> select_targets();

}  // namespace doorbell::sim
