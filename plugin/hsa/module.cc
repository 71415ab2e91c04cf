#include "plugin/hsa/module.h"

#include <algorithm>
#include <cstring>

#include "plugin/core/error.h"

namespace doorbell::hsa {
namespace {

/// As "Kernel Descriptor" in LLVM's AMDGPU guide lays it out.
struct KernelDescriptor {
  std::uint32_t group_bytes;
  std::uint32_t private_bytes;
  std::array<std::byte, 40> unused;
  std::uint32_t resources1;
  std::uint32_t resources2;
  std::uint16_t properties;

  std::uint32_t register_blocks() const { return (resources1 & 0x3f) + 1; }
  /// From gfx10, a group may spread over the SIMD units of two compute units.
  bool spans_two_units() const { return ((resources1 >> 29) & 1) != 0; }
  std::uint32_t lanes_per_wave() const { return ((properties >> 10) & 1) != 0 ? 32 : 64; }
  bool has_dynamic_stack() const { return ((properties >> 11) & 1) != 0; }
};

constexpr std::uint8_t abi_of_v5 = 3;

KernelDescriptor read_descriptor(const ElfFile& elf, const std::string& symbol_name) {
  const std::optional<ElfSymbol> symbol = elf.symbol(symbol_name);
  const auto bytes = symbol ? elf.contents(symbol->address, sizeof(KernelDescriptor)) : std::nullopt;
  if (!bytes) fail("the code object lacks the kernel descriptor {}", symbol_name);
  KernelDescriptor descriptor;
  std::memcpy(&descriptor, bytes->data(), sizeof descriptor);
  return descriptor;
}

/// A group is resident all at once, so the register file bounds its size.
void count_registers(const Gpu& gpu, const KernelDescriptor& descriptor, Function& function) {
  const std::uint32_t lanes = descriptor.lanes_per_wave();
  const std::uint32_t narrowing = 64 / lanes;
  const bool is_gfx9 = gpu.info.lanes_per_wave == 64;
  const std::uint32_t block = is_gfx9 ? gpu.processor.register_granule : 4 * narrowing;
  function.registers_per_lane =
      round_up(descriptor.register_blocks() * block, gpu.processor.register_granule * narrowing);

  const std::uint32_t simds = gpu.simds_per_unit * (descriptor.spans_two_units() ? 2 : 1);
  const std::uint32_t waves = simds * (gpu.processor.vector_registers * narrowing / function.registers_per_lane);
  function.max_lanes_per_group = std::min(waves * lanes, gpu.info.max_lanes_per_group);
}

template <class T>
T symbol_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute) {
  T value{};
  api().executable_symbol_get_info(symbol, attribute, &value);
  return value;
}

}  // namespace

HsaModule::HsaModule(const Gpu& gpu, std::string_view code_object, std::uint32_t dynamic_stack_bytes)
    : gpu_(gpu), elf_(code_object), dynamic_stack_bytes_(dynamic_stack_bytes) {
  const TargetId target = TargetId::of(elf_);
  if (!best_target({&target, 1}, gpu.info))
    fail("code for {} cannot be loaded on {}, which is {}", target.text(), gpu.info.name, gpu.info.target);

  api().code_object_reader_create_from_memory(code_object.data(), code_object.size(), reader_.out());
  api().executable_create_alt(gpu.profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "", executable_.out());
  const auto& load = api().executable_load_agent_code_object;
  const hsa_status_t status = load.entry(executable_.get(), gpu.agent, reader_.get(), "", nullptr);
  if (status != HSA_STATUS_SUCCESS && elf_.header().abi_version > abi_of_v5)
    throw DriverError(load.name, describe(status) + " It is newer than v5, so it may need a newer ROCr, such as 6.4.");
  load.check(status);
  api().executable_freeze(executable_.get(), "");
}

std::optional<hsa_executable_symbol_t> HsaModule::find(const std::string& name, hsa_symbol_kind_t kind) const {
  const auto& lookup = api().executable_get_symbol_by_name;
  hsa_executable_symbol_t symbol{};
  const hsa_status_t status = lookup.entry(executable_.get(), name.c_str(), &gpu_.agent, &symbol);
  if (status == HSA_STATUS_ERROR_INVALID_SYMBOL_NAME) return std::nullopt;
  lookup.check(status);
  if (symbol_info<hsa_symbol_kind_t>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE) != kind) return std::nullopt;
  return symbol;
}

std::optional<Function> HsaModule::function(const std::string& name) const {
  const std::string symbol_name = name + ".kd";
  const auto symbol = find(symbol_name, HSA_SYMBOL_KIND_KERNEL);
  if (!symbol) return std::nullopt;

  const KernelDescriptor descriptor = read_descriptor(elf_, symbol_name);
  Function function{
      .name = name,
      .group_bytes = descriptor.group_bytes,
      .private_bytes = descriptor.private_bytes,
      .argument_bytes = symbol_info<std::uint32_t>(*symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE),
  };
  count_registers(gpu_, descriptor, function);
  if (descriptor.has_dynamic_stack()) {
    function.private_bytes = std::max(function.private_bytes, dynamic_stack_bytes_);
    function.stack_variable = "LIBOMPTARGET_STACK_SIZE";
  }

  const KernelObject object{symbol_info<std::uint64_t>(*symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT),
                            elf_.header().abi_version >= abi_of_v5};
  const std::lock_guard lock(mutex_);
  function.handle = address_of(&kernels_.try_emplace(object.descriptor, object).first->second);
  return function;
}

std::optional<DeviceRange> HsaModule::variable(const std::string& name) const {
  const auto symbol = find(name, HSA_SYMBOL_KIND_VARIABLE);
  if (!symbol) return std::nullopt;
  // ROCr gives a size in 32 bits, and the symbol table in 64.
  const std::optional<ElfSymbol> entry = elf_.symbol(name);
  return DeviceRange{symbol_info<DeviceAddress>(*symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS),
                     entry ? entry->size : 0};
}

}  // namespace doorbell::hsa
