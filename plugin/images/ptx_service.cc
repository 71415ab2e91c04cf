#include "plugin/images/ptx_service.h"

#include <cstdio>
#include <cstdlib>

#include "plugin/core/log.h"

namespace doorbell {

PtxService::PtxService(Device& device, const Module& module, std::span<const ptx::KernelPlan> kernels,
                       ReverseOffloadHandler handler)
    : backend_(device.backend()), kernels_(kernels), handler_(std::move(handler)) {
  if (const std::optional<DeviceRange> variable = module.variable("doorbell_output")) {
    output_ = PtxOutput::of(device);
    const device::OutputLink link = output_->link();
    device.copy_to_device(variable->address, &link, sizeof link);
  }

  const std::optional<DeviceRange> request = handler_ ? module.variable("__gomp_rev_offload_var") : std::nullopt;
  const std::optional<DeviceRange> incident = module.variable("doorbell_incident");
  if (!request && !incident) return;

  void* const memory = pointer_to(backend_.allocate(MemoryKind::pinned, sizeof(Page)));
  if (memory == nullptr) fail<OutOfMemory>("no pinned memory is left for an image's requests");
  page_ = new (memory) Page{};
  serves_reverse_offload_ = request.has_value();
  const auto point = [&](const std::optional<DeviceRange>& pointer, const void* at) {
    if (pointer) device.copy_to_device(pointer->address, &at, sizeof at);
  };
  point(request, &page_->request);
  point(incident, &page_->incident);
}

PtxService::~PtxService() {
  try {
    if (page_ != nullptr) backend_.release(MemoryKind::pinned, address_of(page_));
  } catch (const Error& error) {
    log(LogLevel::info, "{}", error.what());
  }
}

void PtxService::poll() {
  if (output_) output_->poll();
  if (!serves_reverse_offload_) return;
  Request& request = page_->request;
  if (request.function.load(std::memory_order_relaxed) == 0 || serving_.test_and_set(std::memory_order_acquire)) return;
  if (const std::uint64_t function = request.function.load(std::memory_order_acquire); function != 0) {
    if (output_) output_->catch_up();
    handler_({function, request.count, request.addresses, request.sizes, request.kinds, request.device_number});
    request.function.store(0, std::memory_order_release);
  }
  serving_.clear(std::memory_order_release);
}

void PtxService::finish() {
  using device::Incident;
  if (output_) output_->catch_up();
  if (page_ == nullptr) return;
  const Incident& incident = page_->incident;
  const auto kind = static_cast<Incident::Kind>(*static_cast<const volatile Incident::Kind*>(&incident.kind));
  if (kind == Incident::none || exiting_.test()) [[likely]]
    return;

  // The trap follows at once. This may be another kernel's service, which has come too early for the last words.
  try {
    backend_.quiesce();
  } catch (const Error& trap) {
    log(LogLevel::debug, "{}", trap.what());
  }
  if (output_) output_->catch_up();
  std::fflush(nullptr);
  const std::string culprit = incident.kernel < kernels_.size() ? "kernel " + kernels_[incident.kernel].name
                                                                : "a device constructor or destructor";
  if (kind == Incident::stack_overflow)
    fail<DeviceFault>("stack overflow in {}: a thread has {} KiB, which DOORBELL_STACK_SIZE raises", culprit,
                      settings().stack_bytes / 1_KiB);
  if (exiting_.test_and_set()) return;
  if (kind == Incident::exited) std::exit(incident.status);
  log(LogLevel::error, "{} called abort", culprit);
  std::abort();
}

}  // namespace doorbell
