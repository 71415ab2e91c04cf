#include "plugin/cuda/sharing.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <mutex>

#include "plugin/core/descriptor.h"
#include "plugin/cuda/shared_stream.h"
#include "plugin/cuda/sharing_api.h"

namespace doorbell::cuda {
namespace {

const SharingApi& sharing_api() {
  static const SharingApi entries;
  return entries;
}

/// The driver takes a descriptor that it imports, and a later step may still fail, so it is given a copy.
OwnedDescriptor duplicate(int descriptor) {
  OwnedDescriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (copy.get() < 0) fail("descriptor {} cannot be duplicated: {}", descriptor, std::strerror(errno));
  return copy;
}

/// For destructors, which run on any thread.
void await_every_stream(const Context& context) {
  api().set_current_context.if_possible(context.handle());
  sharing_api().synchronize.if_possible();
}

// The objects below are filled in after they are made, so that their destructors undo a start that failed half-way.

class ImportedMemory final : public SharedMemory {
 public:
  explicit ImportedMemory(const Context& context) : context_(context) {}

  ~ImportedMemory() override {
    if (handle_ == nullptr) return;
    await_every_stream(context_);
    if (whole_.address != 0) api().release.if_possible(whole_.address);
    sharing_api().destroy_imported.if_possible(handle_);
  }

  /// Mapped once and whole: two mappings that overlap need not be coherent.
  void import(const MemoryFile& file) {
    const bool is_dma_buf = file.kind == MemoryFile::Kind::dma_buf;
    if (is_dma_buf && device_attribute(context_.device(), DeviceAttribute::integrated) == 0)
      fail<Unsupported>("CUDA imports a dma-buf only on Tegra; export the memory as an opaque descriptor");

    OwnedDescriptor copy = duplicate(file.descriptor);
    const MemoryImport request{is_dma_buf ? MemoryImport::dma_buf : MemoryImport::opaque_file,
                               {copy.get()},
                               file.bytes,
                               file.dedicated && !is_dma_buf};
    ExternalMemoryHandle handle = nullptr;
    sharing_api().import_memory(&handle, &request);
    handle_ = handle;
    copy.release();

    const MemoryView view{0, file.bytes};
    DeviceAddress address = 0;
    sharing_api().map_imported(&address, handle_, &view);
    whole_ = {address, file.bytes};
    offset_ = file.offset;
  }

  DeviceRange range() const override { return {whole_.address + offset_, whole_.bytes - offset_}; }

 private:
  const Context& context_;
  ExternalMemoryHandle handle_ = nullptr;
  DeviceRange whole_;
  std::size_t offset_ = 0;
};

/// Only memory from the virtual-memory calls can be exported.
class ExportableMemory final : public SharedMemory {
 public:
  explicit ExportableMemory(const Context& context) : context_(context) {}

  ~ExportableMemory() override {
    if (handle_ == 0) return;
    await_every_stream(context_);
    if (is_mapped_) sharing_api().unmap.if_possible(range_.address, range_.bytes);
    if (range_.address != 0) sharing_api().unreserve.if_possible(range_.address, range_.bytes);
    sharing_api().release.if_possible(handle_);
  }

  void allocate(std::size_t bytes) {
    const SharingApi& calls = sharing_api();
    const Location here{.device = context_.device()};
    const AllocationProperties properties{.handle_types = shareable_as_file, .location = here};
    std::size_t granule = 0;
    calls.granularity(&granule, &properties, 0);
    range_.bytes = round_up(bytes, granule);

    AllocationHandle handle = 0;
    if (!calls.create.unless(Result::out_of_memory, &handle, range_.bytes, &properties, 0))
      fail<OutOfMemory>("the device has no room for {} bytes", range_.bytes);
    handle_ = handle;
    calls.reserve(&range_.address, range_.bytes, 0, 0, 0);
    calls.map(range_.address, range_.bytes, 0, handle_, 0);
    is_mapped_ = true;
    const Access access{here};
    calls.grant(range_.address, range_.bytes, &access, 1);
  }

  DeviceRange range() const override { return range_; }

  MemoryFile export_file() const override {
    context_.enter();
    int descriptor = -1;
    sharing_api().export_file(&descriptor, handle_, shareable_as_file, 0);
    return {MemoryFile::Kind::opaque, descriptor, range_.bytes, 0, false};
  }

 private:
  const Context& context_;
  AllocationHandle handle_ = 0;
  DeviceRange range_;
  bool is_mapped_ = false;
};

class CudaSemaphore final : public ExternalSemaphore {
 public:
  CudaSemaphore(const Context& context, Kind kind, int descriptor) : context_(context) {
    OwnedDescriptor copy = duplicate(descriptor);
    const SemaphoreImport request{
        kind == Kind::timeline ? SemaphoreImport::timeline_file : SemaphoreImport::opaque_file, {copy.get()}};
    sharing_api().import_semaphore(&handle_, &request);
    copy.release();
  }

  ~CudaSemaphore() override {
    api().set_current_context.if_possible(context_.handle());
    for (const EventHandle event : ends_) {
      api().event_synchronize.if_possible(event);
      api().event_destroy.if_possible(event);
    }
    sharing_api().destroy_semaphore.if_possible(handle_);
  }

  bool joins_streams() const override { return true; }
  void wait(std::uint64_t value, void* stream) override { enqueue(sharing_api().wait, value, stream); }
  void signal(std::uint64_t value, void* stream) override { enqueue(sharing_api().signal, value, stream); }

 private:
  void enqueue(const SharingApi::SemaphoreCall& call, std::uint64_t value, void* stream) {
    context_.enter();
    const std::lock_guard lock(mutex_);
    const EventHandle end = spare_event();
    const SemaphoreOperation operation{value};
    call(&handle_, &operation, 1, static_cast<StreamHandle>(stream));
    api().event_record(end, static_cast<StreamHandle>(stream));
  }

  /// Moves it to the back of `ends_`.
  EventHandle spare_event() {
    EventHandle event = nullptr;
    if (!ends_.empty() && api().event_query.unless(Result::not_ready, ends_.front())) {
      event = ends_.front();
      ends_.pop_front();
    } else {
      api().event_create(&event, event_without_timing);
    }
    return ends_.emplace_back(event);
  }

  const Context& context_;
  ExternalSemaphoreHandle handle_ = nullptr;
  std::mutex mutex_;
  /// An event after each operation that may be pending, oldest first. The program's streams may be gone by the time
  /// that they are waited for.
  std::deque<EventHandle> ends_;
};

class CudaSharing final : public Sharing {
 public:
  explicit CudaSharing(const Context& context) : context_(context) {}

  /// HIP for NVIDIA GPUs is a set of names for CUDA's own objects.
  ForeignView view(std::span<const ForeignRuntime> preferred, bool with_stream) override {
    context_.enter();
    constexpr std::array offered{ForeignRuntime::cuda, ForeignRuntime::cuda_driver, ForeignRuntime::hip};
    const auto chosen = std::ranges::find_first_of(preferred, offered);
    const ForeignRuntime runtime = chosen == preferred.end() ? ForeignRuntime::cuda : *chosen;

    const std::intptr_t device = context_.device();
    void* const context = context_.handle();
    ForeignView view = runtime == ForeignRuntime::cuda ? ForeignView{runtime, {"int", device}, {}, "cudaStream_t"}
                       : runtime == ForeignRuntime::cuda_driver
                           ? ForeignView{runtime, {"CUdevice", device}, {"CUcontext", context}, "CUstream"}
                           : ForeignView{runtime, {"hipDevice_t", device}, {"hipCtx_t", context}, "hipStream_t"};
    if (with_stream) view.stream = share_stream(context_, nullptr);
    return view;
  }

  std::unique_ptr<SharedMemory> import_memory(const MemoryFile& file) override {
    context_.enter();
    auto memory = std::make_unique<ImportedMemory>(context_);
    memory->import(file);
    return memory;
  }

  std::unique_ptr<SharedMemory> allocate_exportable(std::size_t bytes) override {
    context_.enter();
    auto memory = std::make_unique<ExportableMemory>(context_);
    memory->allocate(bytes);
    return memory;
  }

  std::unique_ptr<ExternalSemaphore> import_semaphore(ExternalSemaphore::Kind kind, int descriptor) override {
    context_.enter();
    return std::make_unique<CudaSemaphore>(context_, kind, descriptor);
  }

 private:
  const Context& context_;
};

}  // namespace

std::unique_ptr<Sharing> open_sharing(const Context& context) { return std::make_unique<CudaSharing>(context); }

}  // namespace doorbell::cuda
