#pragma once

#include "plugin/core/sharing.h"
#include "plugin/hsa/memory.h"

namespace doorbell::hsa {

/// AMD's graphics drivers hand out dma-bufs for memory and DRM sync objects for semaphores, whatever they call them.
class HsaSharing final : public Sharing {
 public:
  HsaSharing(const Gpu& gpu, Memory& memory) : gpu_(gpu), memory_(memory) {}

  ForeignView view(std::span<const ForeignRuntime> preferred, bool with_stream) override;
  std::unique_ptr<SharedMemory> import_memory(const MemoryFile& file) override;
  std::unique_ptr<SharedMemory> allocate_exportable(std::size_t bytes) override;
  std::unique_ptr<ExternalSemaphore> import_semaphore(ExternalSemaphore::Kind kind, int descriptor) override;

 private:
  const Gpu& gpu_;
  Memory& memory_;
};

}  // namespace doorbell::hsa
