#include "plugin/hsa/faults.h"

#include <cstring>
#include <utility>
#include <vector>

#include "plugin/core/error.h"
#include "plugin/hsa/timeline.h"

namespace doorbell::hsa {
namespace {

/// ROCr has no call that takes an event handler back, so one handler serves every device.
struct Listeners {
  std::mutex mutex;
  bool has_handler = false;
  std::vector<Faults*> devices;
};

Listeners& listeners() {
  static auto& all = *new Listeners;  // ROCr's thread outlives static destructors.
  return all;
}

std::string describe_memory_fault(const hsa_amd_gpu_memory_fault_info_t& fault) {
  constexpr std::pair<std::uint32_t, std::string_view> reasons[] = {
      {HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, "nothing is mapped there (a host pointer, freed memory or an overrun)"},
      {HSA_AMD_MEMORY_FAULT_READ_ONLY, "the page is read-only"},
      {HSA_AMD_MEMORY_FAULT_NX, "the page is not executable"},
      {HSA_AMD_MEMORY_FAULT_HOST_ONLY, "only the host may use the page"},
      {HSA_AMD_MEMORY_FAULT_DRAMECC, "an uncorrectable error in the GPU's memory"},
      {HSA_AMD_MEMORY_FAULT_SRAMECC, "an uncorrectable error in the GPU's registers or caches"},
      {HSA_AMD_MEMORY_FAULT_HANG, "the GPU hung and was reset"},
      {HSA_AMD_MEMORY_FAULT_IMPRECISE, "the address may not be exact"},
  };
  std::string text = fmt::format("memory access fault at {:#x}", fault.virtual_address);
  for (const auto& [bit, reason] : reasons)
    if ((fault.fault_reason_mask & bit) != 0) text += fmt::format("; {}", reason);
  return text;
}

/// Nothing for an event that loses no work. Both of the others begin with the agent.
std::optional<std::string> cause_of(const hsa_amd_event_t& event) {
  if (event.event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT) return describe_memory_fault(event.memory_fault);
  // The oldest headers lack this one.
  constexpr int hardware_exception = 1;
  constexpr std::uint32_t caused_by_ecc = 1 << 1;
  struct {
    hsa_agent_t agent;
    std::uint32_t reset_type;
    std::uint32_t reset_cause;
  } reset{};
  if (static_cast<int>(event.event_type) != hardware_exception) return std::nullopt;
  std::memcpy(&reset, &event.memory_fault, sizeof reset);
  return reset.reset_cause == caused_by_ecc ? "the GPU was reset after an uncorrectable error in its memory"
                                            : "the GPU hung and was reset";
}

}  // namespace

Faults::Faults(const Gpu& gpu, const Timelines& timelines) : gpu_(gpu), timelines_(timelines) {
  const std::lock_guard lock(listeners().mutex);
  if (!listeners().has_handler) api().amd_register_system_event_handler(on_system_event, nullptr);
  listeners().has_handler = true;
  listeners().devices.push_back(this);
}

Faults::~Faults() {
  const std::lock_guard lock(listeners().mutex);
  std::erase(listeners().devices, this);
}

void Faults::record(std::string_view culprits, std::string_view cause) {
  std::call_once(recorded_, [&] {
    message_ = fmt::format("{} faulted on {}: {}", culprits, gpu_.info.name, cause);
    any_.store(true, std::memory_order_release);
  });
}

void Faults::raise() const { throw DeviceFault(message_); }

hsa_status_t Faults::on_system_event(const hsa_amd_event_t* event, void* /*context*/) {
  const std::optional<std::string> cause = cause_of(*event);
  if (!cause) return HSA_STATUS_ERROR;

  // The driver names no queue, so every kernel in flight is a suspect.
  std::string culprits;
  const std::lock_guard lock(listeners().mutex);
  for (const Faults* device : listeners().devices) {
    if (device->gpu_.agent.handle != event->memory_fault.agent.handle) continue;
    for (const Timeline* timeline : device->timelines_)
      if (const auto running = timeline != nullptr ? timeline->running() : std::nullopt)
        culprits += (culprits.empty() ? "" : " or ") + running->text();
  }
  // With nothing of ours in flight, nobody would come to read the fault. ROCr then prints it and aborts.
  if (culprits.empty()) return HSA_STATUS_ERROR;

  // The driver stops the process's queues on every GPU.
  for (Faults* device : listeners().devices) device->record(culprits, *cause);
  return HSA_STATUS_SUCCESS;
}

}  // namespace doorbell::hsa
