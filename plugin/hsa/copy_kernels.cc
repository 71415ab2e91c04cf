#include "plugin/hsa/copy_kernels.h"

#include <vector>

#include "plugin/core/error.h"
#include "plugin/device/amdgcn_code.h"

namespace doorbell::hsa {
namespace {

std::string code_for(const DeviceInfo& device) {
  std::vector<TargetId> targets;
  std::vector<std::string_view> objects;
  for (const auto* entry = doorbell_amdgcn_copy_code; entry->target != nullptr; ++entry) {
    targets.push_back(TargetId::parse(entry->target));
    objects.emplace_back(entry->begin, entry->end);
  }
  if (const std::optional<std::size_t> best = best_target(targets, device))
    return std::string("\177ELF").append(objects[*best]);
  fail("the Clang that built Doorbell does not know {}; configure with DEVICE_CXX set to one that does", device.target);
}

std::uint64_t descriptor_of(const Module& module, const std::string& name) {
  return KernelObject::of(module.function(name).value()).descriptor;
}

}  // namespace

CopyKernels::CopyKernels(const Gpu& gpu)
    : code_object_(code_for(gpu.info)),
      module_(gpu, code_object_),
      copy_list(descriptor_of(module_, "doorbell_copy_list")),
      copy_block(descriptor_of(module_, "doorbell_copy_block")),
      fill(descriptor_of(module_, "doorbell_fill")) {}

}  // namespace doorbell::hsa
