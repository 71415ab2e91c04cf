// Targets of either vendor, by name: gfx906, gfx90a:xnack-, sm_80.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace doorbell::tools {

/// Clang's stand-in device: the host's processor, with memory of its own.
inline constexpr std::string_view host_target = "x86_64";

/// A list as people type it, with each target in its one spelling, once. `native` stands for this machine's GPUs.
/// Throws if it is empty or holds anything else.
std::vector<std::string> parse_targets(std::string_view list);

inline bool is_amd_target(const std::string& target) { return target.starts_with("gfx"); }
inline bool is_nvidia_target(const std::string& target) { return target.starts_with("sm_"); }

std::vector<std::string> select(std::vector<std::string> targets, bool (*wanted)(const std::string&));

}  // namespace doorbell::tools
