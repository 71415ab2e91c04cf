#include "plugin/hsa/backend.h"

#include "plugin/core/error.h"

namespace doorbell::hsa {

std::unique_ptr<Module> HsaBackend::load(std::span<const std::string_view> parts) {
  if (parts.size() != 1) fail("an image for an AMD GPU is one code object, and this one has {} parts", parts.size());
  return std::make_unique<HsaModule>(context_.gpu, parts.front(), dynamic_stack_bytes_);
}

/// The heap is each image's own affair here.
void HsaBackend::raise_limits(const DeviceLimits& limits) {
  if (limits.stack_bytes > max_private_bytes)
    fail("a stack of {} bytes a lane was asked for, and an AMD GPU allows {}", limits.stack_bytes, max_private_bytes);
  std::uint32_t current = dynamic_stack_bytes_;
  while (current < limits.stack_bytes && !dynamic_stack_bytes_.compare_exchange_weak(current, limits.stack_bytes)) {
  }
}

std::unique_ptr<Queue> HsaBackend::create_queue(unsigned number) {
  return std::make_unique<HsaQueue>(context_, number);
}

}  // namespace doorbell::hsa
