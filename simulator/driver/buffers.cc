#include "simulator/driver/buffers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace doorbell::sim {

Buffers::Buffers() : file_(memfd_create("doorbell-sim", MFD_CLOEXEC)) {
  if (file_ < 0) die(fmt::format("cannot create the simulator's memory: {}", strerror(errno)));
}

Buffers::Shared Buffers::share(uint64_t size, uint64_t alignment) {
  const std::lock_guard lock(mutex_);
  const uint64_t offset = (file_size_ + alignment - 1) & -alignment;
  // Past the limit, SIGXFSZ would end the program with no word of why.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
    die(fmt::format(
        "the simulator's memory is a sparse file of {} KiB, which takes no disk; raise `ulimit -f` above that",
        (offset + size) / 1024));
  if (ftruncate(file_, offset + size) != 0) throw std::bad_alloc();
  file_size_ = offset + size;
  return {offset, Pages(size, file_, offset)};
}

int Buffers::allocate(Gpu& gpu, kfd_ioctl_alloc_memory_of_gpu_args& request, std::byte* doorbells) {
  constexpr uint64_t address_limit = 1ULL << 47;
  const uint64_t size = (request.size + page_size - 1) & -page_size;
  if (size == 0 || request.va_addr % page_size || size > address_limit || request.va_addr > address_limit - size)
    return EINVAL;
  const bool is_device_memory = request.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
  const std::lock_guard lock(mutex_);
  if (is_device_memory && size > available(gpu)) return ENOMEM;

  Buffer buffer{&gpu, request.va_addr, size, request.flags};
  if (request.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) {
    buffer.host = reinterpret_cast<std::byte*>(request.mmap_offset);
    if (msync(buffer.host, size, MS_ASYNC) != 0) return EFAULT;
  } else if (request.flags & KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL) {
    buffer.host = doorbells;
  } else {
    const bool is_hidden = is_device_memory && !(request.flags & KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC);
    buffer.backing = is_hidden ? Shared{0, Pages(size)} : share(size);
    buffer.host = buffer.backing.pages.data();
    request.mmap_offset = buffer.backing.offset;
  }
  if (is_device_memory) device_memory_used_[&gpu] += size;
  if (gpu.observer) gpu.observer->allocated(buffer.address, size, is_device_memory);
  request.handle = next_handle_++;
  buffers_.emplace(request.handle, std::move(buffer));
  return 0;
}

int Buffers::free(uint64_t handle) {
  const std::lock_guard lock(mutex_);
  const auto node = buffers_.extract(handle);
  if (!node) return EINVAL;
  const Buffer& buffer = node.mapped();
  for (Gpu* gpu : buffer.mapped_on) gpu->memory.unmap(buffer.address, buffer.size);
  if (buffer.owner->observer) buffer.owner->observer->freed(buffer.address, buffer.size);
  if (buffer.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) device_memory_used_[buffer.owner] -= buffer.size;
  if (buffer.dma_buf >= 0) close(buffer.dma_buf);
  if (buffer.backing.offset)
    fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, buffer.backing.offset, buffer.size);
  return 0;
}

void Buffers::Buffer::map_on(Gpu& gpu) const {
  const bool is_hidden =
      (flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) && backing.pages.size() && !backing.offset && dma_buf < 0;
  gpu.memory.map(address, size, host, flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE, is_hidden);
}

int Buffers::map(uint64_t handle, Gpu& gpu) {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(handle);
  if (found == buffers_.end()) return EINVAL;
  Buffer& buffer = found->second;
  if (std::ranges::count(buffer.mapped_on, &gpu)) return 0;
  buffer.mapped_on.push_back(&gpu);
  buffer.map_on(gpu);
  return 0;
}

int Buffers::unmap(uint64_t handle, Gpu& gpu) {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(handle);
  if (found == buffers_.end()) return EINVAL;
  if (Buffer& buffer = found->second; std::erase(buffer.mapped_on, &gpu)) gpu.memory.unmap(buffer.address, buffer.size);
  return 0;
}

uint64_t Buffers::available(const Gpu& gpu) {
  const std::lock_guard lock(mutex_);
  return Gpu::memory_bytes - device_memory_used_[&gpu];
}

}  // namespace doorbell::sim
