#include "plugin/hsa/backend.h"

#include "plugin/core/error.h"

namespace doorbell::hsa {

std::unique_ptr<Module> HsaBackend::load(std::span<const std::string_view> parts) {
  if (parts.size() != 1) fail("an image for an AMD GPU is one code object, and this one has {} parts", parts.size());
  return std::make_unique<HsaModule>(context_.gpu, parts.front());
}

/// The heap is each image's own affair here.
void HsaBackend::raise_limits(const DeviceLimits& limits) {
  constexpr std::size_t hardware_limit = 128_KiB - 16;
  if (limits.stack_bytes > hardware_limit)
    fail("a stack of {} bytes a lane was asked for, and an AMD GPU allows {}", limits.stack_bytes, hardware_limit);
  std::uint32_t current = context_.dynamic_stack_bytes;
  while (current < limits.stack_bytes &&
         !context_.dynamic_stack_bytes.compare_exchange_weak(current, limits.stack_bytes)) {
  }
}

std::unique_ptr<Queue> HsaBackend::create_queue(unsigned number) {
  return std::make_unique<HsaQueue>(context_, number);
}

}  // namespace doorbell::hsa
