#include "plugin/cuda/driver.h"

#include <fmt/format.h>

#include <cstdlib>

#include "plugin/cuda/api.h"
#include "plugin/cuda/backend.h"
#include "plugin/device/protocol.h"

namespace doorbell::cuda {
namespace {

int device_handle(unsigned index) {
  int device = 0;
  api().device(&device, static_cast<int>(index));
  return device;
}

std::string text_of(const Call<char*, int, int>& query, int device) {
  std::array<char, 256> text{};
  query(text.data(), text.size() - 1, device);
  return text.data();
}

/// As nvidia-smi prints it.
std::string uid_of(std::span<const std::uint8_t, 16> uuid, bool is_partition) {
  const auto group = [&](std::size_t first, std::size_t count) { return fmt::join(uuid.subspan(first, count), ""); };
  return fmt::format("{}-{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", is_partition ? "MIG" : "GPU", group(0, 4), group(4, 2),
                     group(6, 2), group(8, 2), group(10, 6));
}

DeviceInfo describe_device(int device) {
  const auto attribute = [&](DeviceAttribute which) { return device_attribute(device, which); };
  int version = 0;
  api().driver_version(&version);

  DeviceInfo info;
  info.architecture = Architecture::nvptx;
  info.name = text_of(api().device_name, device);
  info.vendor = "Nvidia";
  info.driver = fmt::format("CUDA Driver {}.{}", version / 1000, version % 1000 / 10);
  info.target = fmt::format("sm_{}{}", attribute(DeviceAttribute::capability_major),
                            attribute(DeviceAttribute::capability_minor));
  api().device_uuid(info.uuid.data(), device);
  const auto whole_gpu = info.uuid;
  if (api().partition_uuid.exists()) api().partition_uuid(info.uuid.data(), device);
  info.uid = uid_of(info.uuid, info.uuid != whole_gpu);
  info.pci_address = text_of(api().device_pci_address, device);
  api().device_memory(&info.memory_bytes, device);
  info.reaches_pageable_memory = attribute(DeviceAttribute::pageable_memory_access) != 0;
  info.shares_host_memory = attribute(DeviceAttribute::integrated) != 0;
  info.compute_units = attribute(DeviceAttribute::multiprocessors);
  info.lanes_per_wave = device::warp_lanes;
  info.max_lanes_per_group = attribute(DeviceAttribute::max_threads_per_block);
  info.max_lanes_per_unit = attribute(DeviceAttribute::max_threads_per_multiprocessor);
  info.registers_per_unit = attribute(DeviceAttribute::registers_per_multiprocessor);
  info.group_bytes_per_unit = attribute(DeviceAttribute::shared_bytes_per_multiprocessor);
  info.clock_hertz = std::uint64_t{1000} * attribute(DeviceAttribute::clock_kilohertz);
  return info;
}

class CudaDriver final : public Driver {
 public:
  CudaDriver() {
    if (api().init.unless(Result::no_device, 0)) api().device_count(&count_);
    if (count_ != 0) return;
    if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES"))
      fail("CUDA_VISIBLE_DEVICES='{}' hides any NVIDIA GPU", visible);
    fail("NVIDIA's driver finds no GPU");
  }

  std::vector<DeviceInfo> devices() override {
    std::vector<DeviceInfo> infos;
    infos.reserve(count_);
    for (int index = 0; index < count_; ++index) infos.push_back(describe_device(device_handle(index)));
    return infos;
  }

  std::unique_ptr<Backend> start(unsigned index) override { return start_backend(device_handle(index)); }

 private:
  int count_ = 0;
};

}  // namespace

std::unique_ptr<Driver> open_driver() { return std::make_unique<CudaDriver>(); }

}  // namespace doorbell::cuda
