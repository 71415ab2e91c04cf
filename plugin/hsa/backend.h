#pragma once

#include "plugin/core/backend.h"
#include "plugin/hsa/queue.h"
#include "plugin/hsa/sharing.h"

namespace doorbell::hsa {

/// One started GPU. Its queues and modules must go before it does.
class HsaBackend final : public Backend {
 public:
  HsaBackend(const System& system, const Gpu& gpu) : context_(system, gpu), sharing_(gpu, context_.memory) {}

  DeviceAddress allocate(MemoryKind kind, std::size_t bytes) override { return context_.memory.allocate(kind, bytes); }
  void release(MemoryKind kind, DeviceAddress address) override { context_.memory.release(kind, address); }
  MemoryUsage memory_usage() override { return context_.memory.usage(); }
  bool is_pinned(const void* host, std::size_t bytes) override { return context_.memory.is_pinned(host, bytes); }
  DeviceAddress pin(void* host, std::size_t bytes) override { return context_.memory.pin(host, bytes); }
  void unpin(void* host) override { api().amd_memory_unlock(host); }
  bool is_accessible(DeviceRange range) override { return context_.memory.is_accessible(range); }

  std::unique_ptr<Module> load(std::span<const std::string_view> parts) override;
  void raise_limits(const DeviceLimits& limits) override;
  std::unique_ptr<Queue> create_queue(unsigned number) override;
  NativeHandles native_handles() override { return {.device = context_.gpu.agent.handle}; }
  Sharing& sharing() override { return sharing_; }

 private:
  QueueContext context_;
  HsaSharing sharing_;
  std::atomic<std::uint32_t> dynamic_stack_bytes_ = 16_KiB;  ///< Per lane.
};

}  // namespace doorbell::hsa
