#pragma once

#include <cstdint>
#include <string>

#include "plugin/hsa/module.h"

namespace doorbell::hsa {

/// The kernels of plugin/device/amdgcn_copy.cc, loaded on one GPU.
class CopyKernels {
 public:
  explicit CopyKernels(const Gpu& gpu);

 private:
  std::string code_object_;
  HsaModule module_;

 public:
  /// Their descriptors' addresses.
  const std::uint64_t copy_list;
  const std::uint64_t copy_block;
  const std::uint64_t fill;
};

}  // namespace doorbell::hsa
