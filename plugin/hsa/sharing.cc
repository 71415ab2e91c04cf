#include "plugin/hsa/sharing.h"

#include <algorithm>
#include <thread>

#include "plugin/core/log.h"
#include "plugin/hsa/aql_ring.h"
#include "plugin/hsa/hip.h"
#include "plugin/hsa/sync_object.h"

namespace doorbell::hsa {
namespace {

/// A queue that the program writes packets to, from any number of threads.
class SharedQueue final : public SharedStream {
 public:
  explicit SharedQueue(hsa_agent_t agent) {
    api().queue_create(agent, 1024, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX, UINT32_MAX, queue_.out());
  }

  void* handle() const override { return queue_.get(); }

  /// Only a wait can tell.
  bool is_idle() override { return wait(), true; }

  /// The read index passes a packet when it starts, so only a barrier behind it shows that it has ended.
  void wait() override {
    OwnedSignal done;
    api().amd_signal_create(1, 0, nullptr, 0, done.out());

    hsa_queue_t* const queue = queue_.get();
    const std::uint64_t index = api().queue_add_write_index_screlease(queue, 1);
    while (index - api().queue_load_read_index_scacquire(queue) >= queue->size) std::this_thread::yield();
    auto& packet = static_cast<hsa_barrier_and_packet_t*>(queue->base_address)[index % queue->size];
    AqlRing::publish_barrier(packet, {}, done.get(), HSA_FENCE_SCOPE_SYSTEM);
    api().signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index));

    while (api().signal_wait_scacquire(done.get(), HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) !=
           0) {
    }
  }

 private:
  OwnedQueue queue_;
};

class ImportedMemory final : public SharedMemory {
 public:
  ImportedMemory(const Gpu& gpu, const MemoryFile& file) {
    hsa_agent_t agent = gpu.agent;
    std::size_t bytes = 0;
    api().amd_interop_map_buffer(1, &agent, file.descriptor, 0, &bytes, mapping_.out(), nullptr, nullptr);
    if (file.bytes > bytes) fail("the object was said to have {} bytes, and it has {}", file.bytes, bytes);

    hsa_amd_pointer_info_t info{};
    info.size = sizeof info;
    api().amd_pointer_info(mapping_.get(), &info, nullptr, nullptr, nullptr);
    if (info.agentOwner.handle != agent.handle)
      fail<WrongAdapter>("the memory is another GPU's, and not that of the one at {}", gpu.info.pci_address);
    range_ = {address_of(mapping_.get()) + file.offset, file.bytes - file.offset};
  }

  DeviceRange range() const override { return range_; }

 private:
  Owned<void*, &Api::amd_interop_unmap_buffer> mapping_;
  DeviceRange range_;
};

class ExportableMemory final : public SharedMemory {
 public:
  /// ROCr carves smaller allocations out of blocks of this size, and exports a block whole, with its other tenants.
  static constexpr std::size_t block_bytes = 2_MiB;

  ExportableMemory(Memory& memory, std::size_t bytes) : memory_(memory), range_{0, round_up(bytes, block_bytes)} {
    range_.address = memory.allocate(MemoryKind::device, range_.bytes);
    if (range_.address == 0) fail<OutOfMemory>("the device has no room for {} bytes", range_.bytes);
  }

  ~ExportableMemory() override {
    try {
      memory_.release(MemoryKind::device, range_.address);
    } catch (const Error& error) {
      log(LogLevel::warn, "{}", error.what());
    }
  }

  DeviceRange range() const override { return range_; }

  MemoryFile export_file() const override {
    int descriptor = -1;
    std::uint64_t offset = 0;
    api().amd_portable_export_dmabuf(pointer_to(range_.address), range_.bytes, &descriptor, &offset);
    return {MemoryFile::Kind::dma_buf, descriptor, offset + range_.bytes, offset, false};
  }

 private:
  Memory& memory_;
  DeviceRange range_;
};

}  // namespace

ForeignView HsaSharing::view(std::span<const ForeignRuntime> preferred, bool with_stream) {
  constexpr std::array offered{ForeignRuntime::hip, ForeignRuntime::hsa};
  const auto chosen = std::ranges::find_first_of(preferred, offered);
  if (chosen == preferred.end() || *chosen == ForeignRuntime::hip)
    if (std::optional<ForeignView> view = hip_view(gpu_.info, with_stream)) return std::move(*view);

  void* const agent = const_cast<hsa_agent_t*>(&gpu_.agent);
  return {ForeignRuntime::hsa,
          {"hsa_agent_t *", agent},
          {},
          "hsa_queue_t *",
          with_stream ? std::make_unique<SharedQueue>(gpu_.agent) : nullptr};
}

std::unique_ptr<SharedMemory> HsaSharing::import_memory(const MemoryFile& file) {
  return std::make_unique<ImportedMemory>(gpu_, file);
}

std::unique_ptr<SharedMemory> HsaSharing::allocate_exportable(std::size_t bytes) {
  if (api().amd_portable_export_dmabuf.entry == nullptr) fail<Unsupported>("exporting memory needs ROCr 5.6 or later");
  return std::make_unique<ExportableMemory>(memory_, bytes);
}

std::unique_ptr<ExternalSemaphore> HsaSharing::import_semaphore(ExternalSemaphore::Kind kind, int descriptor) {
  return import_sync_object(kind, descriptor);
}

}  // namespace doorbell::hsa
