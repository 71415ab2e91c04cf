// doorbell/interop.h: checks what the program passes, and keeps the objects that its handles stand for.
#include <doorbell/interop.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <unordered_map>

#include "plugin/core/sharing.h"
#include "plugin/interop/numbering.h"

namespace doorbell::interop {
namespace {

/// Not a string, whose destructor would have run by the time that exit handlers call.
thread_local std::array<char, 512> last_error;

template <class Action>
doorbell_status report(Action action) noexcept {
  const auto failed = [](doorbell_status status, const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
    return status;
  };
  try {
    action();
    return DOORBELL_SUCCESS;
  } catch (const Unsupported& error) {
    return failed(DOORBELL_UNSUPPORTED, error);
  } catch (const WrongAdapter& error) {
    return failed(DOORBELL_WRONG_ADAPTER, error);
  } catch (const OutOfMemory& error) {
    return failed(DOORBELL_OUT_OF_MEMORY, error);
  } catch (const std::bad_alloc& error) {
    return failed(DOORBELL_OUT_OF_MEMORY, error);
  } catch (const DeviceFault& error) {
    return failed(DOORBELL_DEVICE_LOST, error);
  } catch (const std::exception& error) {
    return failed(DOORBELL_INVALID, error);
  }
}

/// Memory and semaphores draw on one sequence, so that one is never taken for the other.
std::atomic<std::uint64_t> last_handle = 0;

/// The live objects of one kind. A call that is using one keeps it alive, whoever destroys it meanwhile.
template <class Object>
class Handles {
 public:
  struct Entry {
    Device* device;
    std::shared_ptr<Object> object;
  };

  /// Never destroyed: by then the drivers may be gone.
  static Handles& all() {
    static Handles& handles = *new Handles;
    return handles;
  }

  std::uint64_t add(Device& device, std::unique_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    return entries_.emplace(++last_handle, Entry{&device, std::move(object)}).first->first;
  }

  Entry find(std::uint64_t handle) {
    const std::lock_guard lock(mutex_);
    return locate(handle)->second;
  }

  Entry remove(std::uint64_t handle) {
    const std::lock_guard lock(mutex_);
    return std::move(entries_.extract(locate(handle)).mapped());
  }

 private:
  auto locate(std::uint64_t handle) {
    const auto found = entries_.find(handle);
    if (found == entries_.end())
      fail("{} is not a {}, or has been destroyed", handle,
           std::is_same_v<Object, SharedMemory> ? "memory object" : "semaphore");
    return found;
  }

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Entry> entries_;
};

using Memories = Handles<SharedMemory>;
using Semaphores = Handles<ExternalSemaphore>;

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("`{}` is null", name);
  return *pointer;
}

Device& device_numbered(int number) {
  Device* const device = numbered_device(number);
  if (device == nullptr) fail("there is no GPU with OpenMP device number {}", number);
  return *device;
}

/// `names` are those of the types, from 1, without `prefix`.
[[noreturn]] void refuse_type(int type, std::string_view prefix, std::span<const std::string_view> names) {
  if (type < 1 || std::cmp_greater(type, names.size())) fail("{} is not one of the {}* types", type, prefix);
  fail<Unsupported>("{}{} is unsupported on this platform", prefix, names[type - 1]);
}

MemoryFile::Kind memory_kind(int type) {
  static constexpr std::string_view names[] = {"OPAQUE_FD",          "OPAQUE_WIN32",   "OPAQUE_WIN32_KMT",
                                               "D3D12_HEAP",         "D3D12_RESOURCE", "D3D11_RESOURCE",
                                               "D3D11_RESOURCE_KMT", "NVSCIBUF",       "DMA_BUF"};
  if (type == DOORBELL_MEMORY_OPAQUE_FD) return MemoryFile::Kind::opaque;
  if (type == DOORBELL_MEMORY_DMA_BUF) return MemoryFile::Kind::dma_buf;
  refuse_type(type, "DOORBELL_MEMORY_", names);
}

ExternalSemaphore::Kind semaphore_kind(int type) {
  static constexpr std::string_view names[] = {
      "OPAQUE_FD", "OPAQUE_WIN32",      "OPAQUE_WIN32_KMT",      "D3D12_FENCE", "D3D11_FENCE",
      "NVSCISYNC", "D3D11_KEYED_MUTEX", "D3D11_KEYED_MUTEX_KMT", "TIMELINE_FD", "TIMELINE_WIN32"};
  if (type == DOORBELL_SEMAPHORE_OPAQUE_FD) return ExternalSemaphore::Kind::binary;
  if (type == DOORBELL_SEMAPHORE_TIMELINE_FD) return ExternalSemaphore::Kind::timeline;
  refuse_type(type, "DOORBELL_SEMAPHORE_", names);
}

/// Comes before the device is started, which would open descriptors of its own under a closed one's number.
void check_source(const Device& device, std::span<const std::uint8_t, 16> adapter, int descriptor) {
  const DeviceInfo& info = device.info();
  if (std::ranges::count(adapter, 0) != std::ssize(adapter) && !std::ranges::equal(adapter, info.uuid))
    fail<WrongAdapter>("the object is from adapter {:02x}, and the device is {:02x} ({} at {})", fmt::join(adapter, ""),
                       fmt::join(info.uuid, ""), info.name, info.pci_address);
  if (fcntl(descriptor, F_GETFD) < 0) fail("descriptor {} is not open", descriptor);
}

}  // namespace
}  // namespace doorbell::interop

using namespace doorbell;
using namespace doorbell::interop;

const char* doorbell_last_error() { return last_error.data(); }

doorbell_status doorbell_get_adapter(int device, doorbell_adapter* adapter) {
  return report([&] {
    const DeviceInfo& info = device_numbered(device).info();
    std::ranges::copy(info.uuid, required(adapter, "adapter").uuid);
    std::snprintf(adapter->pci_address, sizeof adapter->pci_address, "%s", info.pci_address.c_str());
  });
}

doorbell_status doorbell_import_memory(int device, const doorbell_memory_handle* handle, doorbell_memory* memory) {
  return report([&] {
    doorbell_memory& result = required(memory, "memory");
    const MemoryFile file{memory_kind(required(handle, "handle").type), handle->fd, handle->size, handle->offset,
                          handle->dedicated != 0};
    if (file.offset >= file.bytes) fail("an object of {} bytes has nothing at offset {}", file.bytes, file.offset);
    Device& importer = device_numbered(device);
    check_source(importer, handle->adapter_uuid, file.descriptor);
    result = Memories::all().add(importer, importer.backend().sharing().import_memory(file));
    close(file.descriptor);
  });
}

doorbell_status doorbell_allocate_memory(int device, std::uint64_t size, doorbell_memory* memory) {
  return report([&] {
    doorbell_memory& result = required(memory, "memory");
    Device& owner = device_numbered(device);
    if (size == 0) fail("the size is 0");
    if (size > owner.info().memory_bytes)
      fail<OutOfMemory>("{} bytes were asked for, and the device has {}", size, owner.info().memory_bytes);
    const auto allocate = [&] {
      return Memories::all().add(owner, owner.backend().sharing().allocate_exportable(size));
    };
    try {
      result = allocate();
    } catch (const OutOfMemory&) {
      owner.trim();
      result = allocate();
    }
  });
}

doorbell_status doorbell_export_memory(doorbell_memory memory, doorbell_memory_handle* handle) {
  return report([&] {
    doorbell_memory_handle& result = required(handle, "handle");
    const auto [device, object] = Memories::all().find(memory);
    const MemoryFile file = object->export_file();
    const int type = file.kind == MemoryFile::Kind::opaque ? DOORBELL_MEMORY_OPAQUE_FD : DOORBELL_MEMORY_DMA_BUF;
    result = {type, file.descriptor, file.bytes, file.offset, file.dedicated, {}};
    std::ranges::copy(device->info().uuid, result.adapter_uuid);
  });
}

doorbell_status doorbell_map_memory(doorbell_memory memory, std::uint64_t offset, std::uint64_t size, void** pointer) {
  return report([&] {
    const DeviceRange range = Memories::all().find(memory).object->range();
    if (offset > range.bytes || size > range.bytes - offset)
      fail("{} bytes at offset {} reach past the end of the memory, which has {}", size, offset, range.bytes);
    required(pointer, "pointer") = pointer_to(range.address + offset);
  });
}

doorbell_status doorbell_destroy_memory(doorbell_memory memory) {
  return report([&] {
    // A lost device may still write to it, and a forked child must leave its parent's alone, so this throws for those.
    Device& device = *Memories::all().find(memory).device;
    device.backend();
    device.drain();
    Memories::all().remove(memory);
  });
}

doorbell_status doorbell_import_semaphore(int device, const doorbell_semaphore_handle* handle,
                                          doorbell_semaphore* semaphore) {
  return report([&] {
    doorbell_semaphore& result = required(semaphore, "semaphore");
    const ExternalSemaphore::Kind kind = semaphore_kind(required(handle, "handle").type);
    Device& importer = device_numbered(device);
    check_source(importer, handle->adapter_uuid, handle->fd);
    result = Semaphores::all().add(importer, importer.backend().sharing().import_semaphore(kind, handle->fd));
    close(handle->fd);
  });
}

doorbell_status doorbell_wait_semaphore(doorbell_semaphore semaphore, std::uint64_t value, void* stream) {
  return report([&] {
    const auto [device, object] = Semaphores::all().find(semaphore);
    stream != nullptr ? object->wait(value, stream) : device->follow(*object, value);
  });
}

doorbell_status doorbell_signal_semaphore(doorbell_semaphore semaphore, std::uint64_t value, void* stream) {
  return report([&] {
    const auto [device, object] = Semaphores::all().find(semaphore);
    stream != nullptr ? object->signal(value, stream) : device->precede(*object, value);
  });
}

doorbell_status doorbell_destroy_semaphore(doorbell_semaphore semaphore) {
  return report([&] { Semaphores::all().remove(semaphore); });
}
