#include "plugin/cuda/backend.h"

#include "plugin/core/log.h"
#include "plugin/cuda/foreign_code.h"
#include "plugin/cuda/module.h"
#include "plugin/cuda/queue.h"
#include "plugin/cuda/shared_stream.h"
#include "plugin/cuda/sharing.h"

namespace doorbell::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int device) : context_(device), queues_(context_) {}

  DeviceAddress allocate(MemoryKind kind, std::size_t bytes) override {
    context_.enter();
    DeviceAddress address = 0;
    constexpr Result full = Result::out_of_memory;
    switch (kind) {
      case MemoryKind::device: return api().allocate.unless(full, &address, bytes) ? address : 0;
      case MemoryKind::pinned:
        return api().allocate_pinned.unless(full, &address, bytes, host_memory_portable_and_mapped) ? address : 0;
      case MemoryKind::managed:
        return api().allocate_managed.unless(full, &address, bytes, managed_for_any_stream) ? address : 0;
    }
    return 0;
  }

  void release(MemoryKind kind, DeviceAddress address) override {
    // Nothing that can fail comes before the call that frees.
    api().set_current_context.if_possible(context_.handle());
    // The driver waits for every kernel before it frees.
    queues_.dismiss_dispatchers();
    (kind == MemoryKind::pinned ? api().release_pinned : api().release)(address);
  }

  MemoryUsage memory_usage() override {
    context_.enter();
    MemoryUsage usage;
    api().memory_usage(&usage.free, &usage.total);
    return usage;
  }

  bool is_pinned(const void* host, std::size_t bytes) override {
    return type_of({address_of(host), bytes}) == MemoryType::host;
  }

  DeviceAddress pin(void* host, std::size_t bytes) override {
    context_.enter();
    queues_.dismiss_dispatchers();
    DeviceAddress on_device = 0;
    if (api().pin.unchecked(host, bytes, host_memory_portable_and_mapped) == Result::success)
      api().pinned_address(&on_device, host, 0);
    return on_device;
  }

  void unpin(void* host) override {
    context_.enter();
    queues_.dismiss_dispatchers();
    api().unpin(host);
  }

  bool is_accessible(DeviceRange range) override { return type_of(range) != MemoryType::none; }

  std::unique_ptr<Module> load(std::span<const std::string_view> parts) override {
    queues_.dismiss_dispatchers();
    return load_module(context_, parts, [this] { queues_.dismiss_dispatchers(); });
  }

  void raise_limits(const DeviceLimits& limits) override {
    context_.enter();
    raise_limit(Limit::stack_bytes, limits.stack_bytes);
    raise_limit(Limit::heap_bytes, limits.heap_bytes);
    if (limits.prints) make_room_for_output();
  }

  std::unique_ptr<Queue> create_queue(unsigned number) override { return queues_.create(number); }

  std::unique_ptr<SharedStream> share_stream(void* existing) override {
    return cuda::share_stream(context_, static_cast<StreamHandle>(existing));
  }

  /// Our streams do not block on the default one, and a resident dispatcher could not, so the host does.
  void await_foreign_work() override {
    if (!foreign_code_.may_use_cuda()) return;
    context_.enter();
    if (!api().stream_query.unless(Result::not_ready, default_stream())) api().stream_synchronize(default_stream());
  }

  bool may_have_foreign_work() override { return foreign_code_.may_use_cuda(); }

  void quiesce() override { queues_.quiesce(); }

  bool was_reset() override { return context_.was_reset(); }

  NativeHandles native_handles() override {
    context_.enter();
    return {.device = static_cast<std::uintptr_t>(context_.device()), .context = context_.handle()};
  }

  Sharing& sharing() override { return *sharing_; }

  void leave_thread() override { context_.leave(); }

 private:
  /// None unless the range lies in one allocation, which has the same address on the device.
  MemoryType type_of(DeviceRange range) {
    context_.enter();
    static constexpr PointerAttribute wanted[] = {PointerAttribute::memory_type, PointerAttribute::device_pointer,
                                                  PointerAttribute::range_start, PointerAttribute::range_bytes};
    MemoryType type = MemoryType::none;
    DeviceAddress on_device = 0;
    DeviceRange allocation;
    void* answers[] = {&type, &on_device, &allocation.address, &allocation.bytes};
    api().pointer_attributes(std::size(wanted), wanted, answers, range.address);
    const bool whole = on_device == range.address && on_device + range.bytes <= allocation.address + allocation.bytes;
    return whole ? type : MemoryType::none;
  }

  static void raise_limit(Limit limit, std::size_t wanted) {
    std::size_t current = 0;
    api().limit(&current, limit);
    if (wanted > current) api().set_limit(limit, wanted);
  }

  /// The driver keeps output in a ring until the host synchronises, and a kernel that outruns the host overwrites
  /// it. The ring can grow only before the first kernel that prints.
  static void make_room_for_output() {
    try {
      raise_limit(Limit::output_bytes, 256_MiB);
    } catch (const DriverError& error) {
      log(LogLevel::info, "the room for kernels' output stays as it is: {}", error.what());
    }
  }

  Context context_;
  QueueSet queues_;
  std::unique_ptr<Sharing> sharing_ = open_sharing(context_);
  ForeignCode foreign_code_;
};

}  // namespace

std::unique_ptr<Backend> start_backend(int device) { return std::make_unique<CudaBackend>(device); }

}  // namespace doorbell::cuda
