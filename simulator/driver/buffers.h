#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "simulator/device/gpu.h"

struct kfd_ioctl_alloc_memory_of_gpu_args;
struct kfd_ioctl_get_dmabuf_info_args;
struct kfd_ioctl_import_dmabuf_args;

namespace doorbell::sim {

/// The memory that ROCr has asked the driver for. Functions that return an int give zero or an errno value.
class Buffers {
 public:
  /// Part of the device file.
  struct Shared {
    uint64_t offset;
    Pages pages;
  };

  Buffers();

  /// A sparse file in memory that plays the device nodes, so that mapping them needs no help.
  int file() const { return file_; }
  Shared share(uint64_t size, uint64_t alignment = page_size);

  int allocate(Gpu& gpu, kfd_ioctl_alloc_memory_of_gpu_args& request, std::byte* doorbells);
  int free(uint64_t handle);
  int map(uint64_t handle, Gpu& gpu);
  int unmap(uint64_t handle, Gpu& gpu);

  static int describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& request);
  int import_dma_buf(Gpu& gpu, kfd_ioctl_import_dmabuf_args& request);
  /// Throws std::out_of_range.
  int export_dma_buf(uint64_t handle, uint32_t& descriptor);

  uint64_t available(const Gpu& gpu);

 private:
  struct Buffer {
    void map_on(Gpu& gpu) const;

    Gpu* owner;
    uint64_t address;
    uint64_t size;
    uint32_t flags;
    std::byte* host = nullptr;
    Shared backing = {};  ///< Empty for the program's own memory. The offset is zero if it is not in the file.
    std::vector<Gpu*> mapped_on = {};
    int dma_buf = -1;  ///< Once it has been exported.
  };

  const int file_;
  std::recursive_mutex mutex_;
  uint64_t file_size_ = page_size;
  uint64_t next_handle_ = 1;
  std::unordered_map<uint64_t, Buffer> buffers_;
  std::unordered_map<const Gpu*, uint64_t> device_memory_used_;
};

}  // namespace doorbell::sim
