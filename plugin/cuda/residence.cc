#include "plugin/cuda/residence.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "plugin/core/log.h"
#include "plugin/cuda/api.h"

namespace doorbell::cuda {
namespace {

using namespace std::chrono_literals;

/// The other process may finish, and it may only be the driver clearing memory that was freed. So residence is tried
/// again soon, and ever later while the GPU stays shared.
constexpr std::chrono::nanoseconds shortest_ban = 32ms;
constexpr std::chrono::nanoseconds longest_ban = 2s;
constexpr int ban_growth = 4;

bool is_traced() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with("TracerPid:")) return !line.ends_with("\t0");
  return false;
}

/// Null if there is none.
const char* obstacle(int device) {
  if (!enabled(Optimisation::resident)) return "it is disabled";
  if (device_attribute(device, DeviceAttribute::mps_enabled) != 0) return "the GPU is shared through MPS";
  if (device_attribute(device, DeviceAttribute::drives_display) != 0) return "the GPU drives a display";
  for (const char* const variable : {"CUDA_INJECTION64_PATH", "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                                     "NV_SANITIZER_INJECTION_PORT_BASE", "NV_NSIGHT_INJECTION_PORT_BASE"})
    if (std::getenv(variable) != nullptr) return "a profiler or a sanitizer is watching";
  if (const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING"); blocking != nullptr && *blocking == '1')
    return "CUDA_LAUNCH_BLOCKING is set";
  return is_traced() ? "a debugger is attached" : nullptr;
}

}  // namespace

ResidencePolicy::ResidencePolicy(int device) {
  const char* const reason = obstacle(device);
  possible_ = reason == nullptr;
  if (!possible_) log(LogLevel::info, "no resident dispatcher: {}", reason);
}

bool ResidencePolicy::is_shared() const {
  const Clock::time_point until = banned_until_.load(std::memory_order_relaxed);
  return until != Clock::time_point{} && Clock::now() < until;
}

void ResidencePolicy::note_interruption() {
  const Clock::time_point now = Clock::now();
  const Clock::time_point until = banned_until_.load(std::memory_order_relaxed);
  if (now < until) return;
  const Clock::duration ban =
      now - until > longest_ban ? shortest_ban : std::min(ban_growth * last_ban_.load(), longest_ban);
  last_ban_ = ban;
  banned_until_.store(now + ban, std::memory_order_relaxed);
  if (until == Clock::time_point{})
    log(LogLevel::info, "no resident dispatcher while another process is using the GPU");
}

}  // namespace doorbell::cuda
