// Memory that is shared by descriptor. A file in memory plays a dma-buf: the first GPU's, unless its name says another.
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "simulator/driver/buffers.h"

namespace doorbell::sim {

int Buffers::describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& request) {
  const int file = static_cast<int>(request.dmabuf_fd);
  struct stat status{};
  if (fstat(file, &status) != 0) return EBADF;
  std::array<char, 64> name{};
  if (readlink(fmt::format("/proc/self/fd/{}", file).c_str(), name.data(), name.size() - 1) < 0 ||
      !std::string_view(name.data()).starts_with("/memfd:") || status.st_size == 0 || status.st_size % page_size != 0)
    return EINVAL;

  if (std::sscanf(name.data(), "/memfd:dma-buf of GPU %u", &request.gpu_id) != 1) request.gpu_id = Gpu::id_of(0);
  request.size = status.st_size;
  request.metadata_size = 0;
  request.flags = KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
  return 0;
}

int Buffers::import_dma_buf(Gpu& gpu, kfd_ioctl_import_dmabuf_args& request) {
  kfd_ioctl_get_dmabuf_info_args info{};
  info.dmabuf_fd = request.dmabuf_fd;
  if (const int error = describe_dma_buf(info)) return error;

  // It counts against its exporter's memory, and not again here.
  Buffer buffer{&gpu, request.va_addr, info.size, static_cast<uint32_t>(KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE)};
  buffer.backing = {0, Pages(info.size, static_cast<int>(request.dmabuf_fd), 0)};
  buffer.host = buffer.backing.pages.data();
  const std::lock_guard lock(mutex_);
  request.handle = next_handle_++;
  buffers_.emplace(request.handle, std::move(buffer));
  return 0;
}

int Buffers::export_dma_buf(uint64_t handle, uint32_t& descriptor) {
  const std::lock_guard lock(mutex_);
  Buffer& buffer = buffers_.at(handle);
  if (buffer.dma_buf < 0) {
    // Memory that the host maps too lies in the device's file, which cannot be handed out.
    if (buffer.backing.offset != 0 || buffer.backing.pages.size() == 0) return EINVAL;
    const int file = memfd_create(fmt::format("dma-buf of GPU {}", buffer.owner->id()).c_str(), MFD_CLOEXEC);
    if (file < 0) return errno;
    buffer.dma_buf = file;
    for (Gpu* gpu : buffer.mapped_on) buffer.map_on(*gpu);  // It is no longer hidden.
    // The file takes the pages' place, so that their addresses stay as they are.
    for (uint64_t done = 0; done < buffer.size;) {
      const ssize_t written = write(file, buffer.host + done, buffer.size - done);
      if (written < 0) return errno;
      done += written;
    }
    if (mmap(buffer.host, buffer.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
      return errno;
  }
  const int copy = fcntl(buffer.dma_buf, F_DUPFD_CLOEXEC, 0);
  descriptor = copy;
  return copy < 0 ? errno : 0;
}

}  // namespace doorbell::sim
