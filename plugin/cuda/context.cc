#include "plugin/cuda/context.h"

#include "plugin/core/error.h"

namespace doorbell::cuda {

namespace {

ContextHandle retain_primary(int device) {
  ContextHandle handle = nullptr;
  try {
    api().retain_primary_context(&handle, device);
  } catch (const DriverError& error) {
    const auto mode = static_cast<ComputeMode>(device_attribute(device, DeviceAttribute::compute_mode));
    if (mode == ComputeMode::exclusive_process)
      fail(
          "{}; the GPU is in exclusive-process mode, so give each process a GPU of its own (`doorbell run "
          "--bind=rank`) "
          "or share one through MPS",
          error.what());
    if (mode == ComputeMode::prohibited) fail("{}; the GPU's compute mode prohibits its use", error.what());
    throw;
  }
  return handle;
}

/// 0 if the context is destroyed, or the driver cannot say.
unsigned long long number_of(ContextHandle context) {
  unsigned long long number = 0;
  return api().context_number.unchecked(context, &number) == Result::success ? number : 0;
}

}  // namespace

Context::Context(int device) : device_(device) {
  int current_device = -1;
  adopted_ = api().current_device.unchecked(&current_device) == Result::success && current_device == device;
  if (adopted_)
    api().current_context(&handle_);
  else
    handle_ = retain_primary(device);
  enter();
  number_ = number_of(handle_);
}

bool Context::was_reset() const {
  if (number_ != 0) return number_of(handle_) != number_;
  unsigned flags = 0;
  int is_active = 1;
  if (!adopted_) api().primary_context_state.if_possible(device_, &flags, &is_active);
  return is_active == 0;
}

void Context::leave() const {
  ContextHandle current = nullptr;
  api().current_context(&current);
  if (!adopted_ && current == handle_) api().set_current_context(nullptr);
}

}  // namespace doorbell::cuda
