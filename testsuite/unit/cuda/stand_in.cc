#include "testsuite/unit/cuda/stand_in.h"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "plugin/cuda/sharing_api.h"
#include "testsuite/unit/cuda/stand_in_kernels.h"

using namespace doorbell;
using namespace doorbell::cuda;

namespace {

constexpr std::size_t memory_bytes = 1024_MiB;

struct {
  std::atomic<long> calls, live_objects, launches, compilations, event_waits, event_records, failing_call;
  std::atomic<const char*> failed_call;
  std::atomic<int> devices = 1, context_number = 1;
  std::atomic<ComputeMode> mode;
  std::atomic<bool> faulted, is_shared, default_stream_busy, lingers;
} state;

thread_local ContextHandle current_context = nullptr;
const auto the_context = pointer_to<CUctx_st>(8);

/// Counts the call, and runs it unless it is to fail.
template <class Body>
Result answer(const char* name, bool needs_context, Body body) {
  if (++state.calls == state.failing_call) {
    state.failed_call = name;
    return static_cast<Result>(999);
  }
  if (needs_context && current_context == nullptr) return static_cast<Result>(201);
  if (needs_context && state.faulted) return Result::illegal_address;
  if constexpr (std::is_same_v<decltype(body()), Result>) {
    return body();
  } else {
    body();
    return Result::success;
  }
}

template <class T, class... Args>
T* create(Args... args) {
  ++state.live_objects;
  return new T{args...};
}

template <class T>
Result destroy(T* object) {
  --state.live_objects;
  delete object;
  return Result::success;
}

Result allocate(DeviceAddress* address, std::size_t bytes) {
  if (bytes > memory_bytes) return Result::out_of_memory;
  ++state.live_objects;
  *address = address_of(std::aligned_alloc(4096, round_up(bytes, 4096)));
  return Result::success;
}

Result release(DeviceAddress address) {
  --state.live_objects;
  std::free(pointer_to(address));
  return Result::success;
}

}  // namespace

namespace doorbell::cuda {

struct CUstream_st {
  ~CUstream_st() {
    push(nullptr);
    thread.join();
  }

  void push(std::function<void()> work) {
    const std::scoped_lock lock(mutex);
    pending.push_back(std::move(work));
    changed.notify_all();
  }

  bool idle(bool wait) {
    std::unique_lock lock(mutex);
    if (wait) changed.wait(lock, [&] { return pending.empty(); });
    return pending.empty();
  }

  void run() {
    for (std::unique_lock lock(mutex);; pending.pop_front(), changed.notify_all()) {
      changed.wait(lock, [&] { return !pending.empty(); });
      const std::function<void()>& work = pending.front();
      if (!work) return;
      lock.unlock();
      if (!state.faulted) work();
      lock.lock();
    }
  }

  std::mutex mutex = {};
  std::condition_variable changed = {};
  std::deque<std::function<void()>> pending = {};
  std::thread thread{&CUstream_st::run, this};
};

struct CUevent_st {};
/// An import keeps its descriptor until it is destroyed.
struct CUextMemory_st {
  ~CUextMemory_st() { close(descriptor); }
  int descriptor;
};
struct CUextSemaphore_st {
  ~CUextSemaphore_st() { close(descriptor); }
  int descriptor;
};
struct CUlinkState_st {
  std::string cubin = "\177ELF";
};
struct CUmod_st {
  std::string text;
  std::set<std::string> functions = {};
  std::map<std::string, std::array<std::uint64_t, 2>> variables = {};
};

}  // namespace doorbell::cuda

namespace doorbell::stand_in {

Counts counts() {
  return {state.calls, state.live_objects, state.launches, state.compilations, state.event_waits, state.event_records};
}

void reset(int devices) {
  state.devices = devices;
  state.faulted = state.is_shared = state.default_stream_busy = state.lingers = false;
  state.mode = ComputeMode::shared;
  current_context = nullptr;
  state.failing_call = 0;
  state.failed_call = nullptr;
}

void fail_call(long calls_from_now) { state.failing_call = state.calls + calls_from_now; }
std::string failed_call() { return state.failed_call != nullptr ? state.failed_call.load() : ""; }
void lend_exclusively() { state.mode = ComputeMode::exclusive_process; }
void occupy_default_stream() { state.default_stream_busy = true; }
void share_gpu() { state.is_shared = true; }
void let_dispatchers_linger() { state.lingers = true; }
bool default_stream_is_busy() { return state.default_stream_busy; }

}  // namespace doorbell::stand_in

#define ENTRY extern "C" DOORBELL_API Result
#define ANY_TIME(...) return answer(__func__, false, [&] { __VA_ARGS__; })
// A caller can do nothing about an object that will not go, so it goes even if the call fails.
#define GIVE_BACK(...) return (__VA_ARGS__), answer(__func__, false, [] {})
#define IN_CONTEXT(...) return answer(__func__, true, [&] { __VA_ARGS__; })

ENTRY cuGetErrorString(Result result, const char** text) {
  *text = result == Result::illegal_address ? "an illegal memory access was encountered" : "planted failure";
  return Result::success;
}

ENTRY cuInit(unsigned) { ANY_TIME(return state.devices == 0 ? Result::no_device : Result::success); }
ENTRY cuDriverGetVersion(int* version) { ANY_TIME(*version = 13000); }
ENTRY cuDeviceGetCount(int* count) { ANY_TIME(*count = state.devices); }
ENTRY cuDeviceGet(int* device, int index) { ANY_TIME(*device = index); }
ENTRY cuDeviceGetName(char* name, int size, int) { ANY_TIME(std::strncpy(name, "Stand-in", size)); }
ENTRY cuDeviceGetPCIBusId(char* name, int size, int) { ANY_TIME(std::strncpy(name, "0000:01:00.0", size)); }
ENTRY cuDeviceGetUuid(std::uint8_t* uuid, int) { ANY_TIME(for (int i = 0; i < 16; ++i) uuid[i] = i * 17); }
ENTRY cuDeviceTotalMem_v2(std::size_t* bytes, int) { ANY_TIME(*bytes = memory_bytes); }

ENTRY cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int) {
  using enum DeviceAttribute;
  static const std::map<DeviceAttribute, int> values = {{max_threads_per_block, 1024},
                                                        {clock_kilohertz, 1000000},
                                                        {multiprocessors, 4},
                                                        {max_threads_per_multiprocessor, 2048},
                                                        {capability_major, 9},
                                                        {shared_bytes_per_multiprocessor, 228 << 10},
                                                        {registers_per_multiprocessor, 65536},
                                                        {stream_memory_operations, 1}};
  if (attribute == compute_mode) ANY_TIME(*value = static_cast<int>(state.mode.load()));
  ANY_TIME(*value = values.contains(attribute) ? values.at(attribute) : 0);
}

ENTRY cuDevicePrimaryCtxRetain(ContextHandle* context, int) {
  if (state.mode != ComputeMode::shared) return static_cast<Result>(46);
  ANY_TIME(*context = the_context);
}
ENTRY cuCtxGetId(ContextHandle, unsigned long long* number) { ANY_TIME(*number = state.context_number); }
ENTRY cuDevicePrimaryCtxReset_v2(int) { ANY_TIME(++state.context_number); }
ENTRY cuCtxGetCurrent(ContextHandle* context) { ANY_TIME(*context = current_context); }
ENTRY cuCtxSetCurrent(ContextHandle context) { ANY_TIME(current_context = context); }
ENTRY cuCtxGetDevice(int* device) { IN_CONTEXT(*device = 0); }
ENTRY cuCtxGetLimit(std::size_t* value, Limit) { IN_CONTEXT(*value = 1024); }
ENTRY cuCtxSetLimit(Limit, std::size_t) { IN_CONTEXT(); }

ENTRY cuMemAlloc_v2(DeviceAddress* address, std::size_t bytes) { IN_CONTEXT(return allocate(address, bytes)); }
ENTRY cuMemHostAlloc(DeviceAddress* address, std::size_t bytes, unsigned) {
  IN_CONTEXT(return allocate(address, bytes));
}
ENTRY cuMemAllocManaged(DeviceAddress* address, std::size_t bytes, unsigned) {
  IN_CONTEXT(return allocate(address, bytes));
}
ENTRY cuMemHostRegister_v2() { IN_CONTEXT(); }
ENTRY cuMemHostGetDevicePointer_v2(void** on_device, void* host) { IN_CONTEXT(*on_device = host); }
ENTRY cuMemHostUnregister() { IN_CONTEXT(); }
ENTRY cuMemFree_v2(DeviceAddress address) { GIVE_BACK(release(address)); }
ENTRY cuMemFreeHost(DeviceAddress address) { GIVE_BACK(release(address)); }
ENTRY cuMemGetInfo_v2(std::size_t* free, std::size_t* total) { IN_CONTEXT(*free = *total = memory_bytes); }
ENTRY cuPointerGetAttributes(unsigned, const PointerAttribute*, void**, DeviceAddress) { IN_CONTEXT(); }

ENTRY cuMemcpyAsync(DeviceAddress to, DeviceAddress from, std::size_t bytes, StreamHandle stream) {
  IN_CONTEXT(stream->push([=] { std::memcpy(pointer_to(to), pointer_to(from), bytes); }));
}

ENTRY cuMemcpy3DAsync_v2(const BlockCopy* block, StreamHandle stream) {
  if (std::max(block->from.row_pitch, block->to.row_pitch) > INT32_MAX) return Result::invalid_value;
  const auto copy = [block = *block] {
    for (std::size_t slice = 0; slice < block.slices; ++slice)
      for (std::size_t row = 0; row < block.rows; ++row) {
        const auto at = [&](const BlockCopy::Side& side) {
          return pointer_to(side.address + (slice * side.rows_per_slice + row) * side.row_pitch);
        };
        std::memcpy(at(block.to), at(block.from), block.row_bytes);
      }
  };
  IN_CONTEXT(stream->push(copy));
}

ENTRY cuMemsetD8Async(DeviceAddress to, std::uint8_t value, std::size_t bytes, StreamHandle stream) {
  IN_CONTEXT(stream->push([=] {
    std::memset(pointer_to(to), value, bytes);
    stand_in::timer += 100 + 1000;
  }));
}

ENTRY cuLinkCreate_v2(unsigned, JitOption*, void**, LinkHandle* link) { IN_CONTEXT(*link = create<CUlinkState_st>()); }
ENTRY cuLinkAddData_v2(LinkHandle link, int, const char* text, std::size_t, const char*, unsigned, JitOption*, void**) {
  IN_CONTEXT(link->cubin += text);
}
ENTRY cuLinkComplete(LinkHandle link, const char** cubin, std::size_t* bytes) {
  IN_CONTEXT(++state.compilations; *cubin = link->cubin.c_str(); *bytes = link->cubin.size() + 1);
}
ENTRY cuLinkDestroy(LinkHandle link) { GIVE_BACK(destroy(link)); }

ENTRY cuModuleLoadData(ModuleHandle* module, const char* cubin) { IN_CONTEXT(*module = create<CUmod_st>(cubin)); }
ENTRY cuModuleUnload(ModuleHandle module) { GIVE_BACK(destroy(module)); }

ENTRY cuModuleGetFunction(const std::string** function, ModuleHandle module, const char* name) {
  // The text of a real cubin ends within its header.
  const bool is_clangs = std::string_view(name).starts_with("__omp_offloading");
  if (!is_clangs && module->text.find(std::string(".entry ") + name) == std::string::npos) return Result::not_found;
  IN_CONTEXT(*function = &*module->functions.emplace(name).first);
}

ENTRY cuModuleGetGlobal_v2(DeviceAddress* address, std::size_t* bytes, ModuleHandle module, const char* name) {
  if (module->text.find(name) == std::string::npos) return Result::not_found;
  IN_CONTEXT(*address = address_of(&module->variables[name]); *bytes = 4);
}

ENTRY cuFuncSetAttribute() { IN_CONTEXT(); }
ENTRY cuFuncGetAttribute(int* value, FunctionAttribute attribute, FunctionHandle) {
  IN_CONTEXT(*value = attribute == FunctionAttribute::max_threads_per_block ? 1024 : 32);
}

ENTRY cuLaunchKernel(const std::string* name, unsigned x, unsigned y, unsigned, unsigned, unsigned, unsigned, unsigned,
                     StreamHandle stream, void**, const void** extra) {
  const std::size_t bytes = extra != nullptr ? *static_cast<const std::size_t*>(extra[3]) : 0;
  std::function<void()> work = [] {};
  if (*name == "faults")
    work = [] { state.faulted = true; };
  else if (bytes == sizeof(device::MoveList))
    work = [=, list = *static_cast<const device::MoveList*>(extra[1])] { stand_in::move_all(list, x, y); };
  else if (bytes == sizeof(device::ShortMoveList))
    work = [=, list = *static_cast<const device::ShortMoveList*>(extra[1])] { stand_in::move_all(list, x, y); };
  else if (bytes == sizeof(device::Parcel))
    work = [resides = name->starts_with("doorbell_"),
            parcel = *static_cast<const device::Parcel*>(extra[1])]() mutable {
      if (state.lingers) parcel.linger_nanoseconds = UINT32_MAX;
      stand_in::serve(parcel, resides);
    };
  if (state.is_shared)
    work = [work] {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      work();
    };
  IN_CONTEXT(++state.launches; stream->push(work));
}

ENTRY cuStreamCreate(StreamHandle* stream, unsigned) { IN_CONTEXT(*stream = create<CUstream_st>()); }
ENTRY cuStreamDestroy_v2(StreamHandle stream) { GIVE_BACK(destroy(stream)); }

ENTRY cuStreamQuery(StreamHandle stream) {
  const bool is_idle = stream == default_stream() ? !state.default_stream_busy : stream->idle(false);
  IN_CONTEXT(return is_idle ? Result::success : Result::not_ready);
}

ENTRY cuStreamSynchronize(StreamHandle stream) {
  if (stream == default_stream())
    state.default_stream_busy = false;
  else
    stream->idle(true);
  IN_CONTEXT();
}

ENTRY cuStreamWriteValue64_v2(StreamHandle stream, std::uint64_t* word, std::uint64_t value, unsigned) {
  IN_CONTEXT(stream->push([=] { __atomic_store_n(word, value, __ATOMIC_RELEASE); }));
}

ENTRY cuStreamWaitValue64_v2(StreamHandle stream, const std::uint64_t* word, std::uint64_t value, unsigned) {
  IN_CONTEXT(stream->push([=] {
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) < value && !state.faulted) std::this_thread::yield();
  }));
}

ENTRY cuEventCreate(EventHandle* event, unsigned) { IN_CONTEXT(*event = create<CUevent_st>()); }
ENTRY cuEventDestroy_v2(EventHandle event) { GIVE_BACK(destroy(event)); }
ENTRY cuEventRecord(EventHandle, StreamHandle) { IN_CONTEXT(++state.event_records); }
ENTRY cuStreamWaitEvent(StreamHandle, EventHandle, unsigned) { IN_CONTEXT(); }
ENTRY cuEventSynchronize(EventHandle) { IN_CONTEXT(++state.event_waits); }
ENTRY cuEventQuery(EventHandle) { IN_CONTEXT(); }
ENTRY cuCtxSynchronize() { IN_CONTEXT(); }

ENTRY cuImportExternalMemory(ExternalMemoryHandle* memory, const MemoryImport* request) {
  IN_CONTEXT(*memory = create<CUextMemory_st>(request->file.descriptor));
}
ENTRY cuExternalMemoryGetMappedBuffer(DeviceAddress* address, ExternalMemoryHandle, const MemoryView* view) {
  IN_CONTEXT(return allocate(address, view->bytes));
}
ENTRY cuDestroyExternalMemory(ExternalMemoryHandle memory) { GIVE_BACK(destroy(memory)); }

ENTRY cuImportExternalSemaphore(ExternalSemaphoreHandle* semaphore, const SemaphoreImport* request) {
  IN_CONTEXT(*semaphore = create<CUextSemaphore_st>(request->file.descriptor));
}
ENTRY cuWaitExternalSemaphoresAsync(const void*, const void*, unsigned, StreamHandle) { IN_CONTEXT(); }
ENTRY cuSignalExternalSemaphoresAsync(const void*, const void*, unsigned, StreamHandle) { IN_CONTEXT(); }
ENTRY cuDestroyExternalSemaphore(ExternalSemaphoreHandle semaphore) { GIVE_BACK(destroy(semaphore)); }

ENTRY cuMemGetAllocationGranularity(std::size_t* bytes, const void*, int) { IN_CONTEXT(*bytes = 2_MiB); }
ENTRY cuMemCreate(AllocationHandle* handle, std::size_t bytes) { IN_CONTEXT(return allocate(handle, bytes)); }
ENTRY cuMemRelease(AllocationHandle handle) { GIVE_BACK(release(handle)); }
ENTRY cuMemAddressReserve(DeviceAddress* address, std::size_t bytes) { IN_CONTEXT(return allocate(address, bytes)); }
ENTRY cuMemAddressFree(DeviceAddress address) { GIVE_BACK(release(address)); }
ENTRY cuMemMap() { IN_CONTEXT(++state.live_objects); }
ENTRY cuMemUnmap() { GIVE_BACK(--state.live_objects); }
ENTRY cuMemSetAccess() { IN_CONTEXT(); }
ENTRY cuMemExportToShareableHandle(int* descriptor) { IN_CONTEXT(*descriptor = dup(STDERR_FILENO)); }
