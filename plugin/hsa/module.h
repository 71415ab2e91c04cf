#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "plugin/core/module.h"
#include "plugin/hsa/system.h"
#include "plugin/images/elf_file.h"

namespace doorbell::hsa {

/// What a packet needs of a kernel beyond its Function, whose `handle` points here.
struct KernelObject {
  std::uint64_t descriptor;
  bool has_hidden_arguments;  ///< In the layout of code object v5 and later.

  static const KernelObject& of(const Function& function) { return *pointer_to<const KernelObject>(function.handle); }
};

/// One code object in an executable of its own, so that images come and go independently.
class HsaModule final : public Module {
 public:
  /// `code_object` must outlive the module. A lane gets `dynamic_stack_bytes` in a kernel that recurses or calls
  /// indirectly, so that the compiler could not bound its stack.
  HsaModule(const Gpu& gpu, std::string_view code_object, std::uint32_t dynamic_stack_bytes = 0);

  std::optional<Function> function(const std::string& name) const override;
  std::optional<DeviceRange> variable(const std::string& name) const override;

 private:
  std::optional<hsa_executable_symbol_t> find(const std::string& name, hsa_symbol_kind_t kind) const;

  const Gpu& gpu_;
  ElfFile elf_;
  std::uint32_t dynamic_stack_bytes_;
  Owned<hsa_code_object_reader_t, &Api::code_object_reader_destroy> reader_;
  Owned<hsa_executable_t, &Api::executable_destroy> executable_;

  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, KernelObject> kernels_;
};

}  // namespace doorbell::hsa
